import { crc32 } from 'node:zlib';

const HALF_SLOT = 2 ** 24;

/**
 * Stands for a job's id, of any length, and is part of the stored format. Ids mostly end in a counter, so the upper half
 * leaves out the last two characters: jobs that are sent together then share index pages, where a plain hash would make
 * a commit write a page for each.
 */
export function jobSlotOf(id: string): number {
  return (crc32(id.slice(0, -2)) % HALF_SLOT) * HALF_SLOT + (crc32(id) % HALF_SLOT);
}
