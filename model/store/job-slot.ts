import { crc32 } from 'node:zlib';

const HALF_SLOT = 2 ** 24;

/**
 * Hashes a job's id; the result is part of the stored format. Ids mostly end in a counter, so the upper half ignores
 * the last two characters. Jobs that are sent together then share index pages, whereas a plain hash would make a commit
 * write a page for each job.
 */
export function jobSlotOf(id: string): number {
  return (crc32(id.slice(0, -2)) % HALF_SLOT) * HALF_SLOT + (crc32(id) % HALF_SLOT);
}
