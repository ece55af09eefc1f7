import { createHash } from 'node:crypto';
import type { Appended, Origin, StoreId } from '../model/store-operations.js';

/** Past this many, the marks that were written longest ago go. */
export const MAX_MARKS = 100_000;

/** The mark of a producer that has stored nothing. */
export const NO_MARK = -Infinity;

/** The destination under which the marks of jobs are kept. No real one has this id. */
export const SCHEDULER_ID = 0;

/** The last sequence number that was stored, for each producer and destination. */
export interface Marks {
  get(destination: number, producerId: string): number;
  set(destination: number, producerId: string, sequence: number): void;
}

/** Stands for a producer's id, which may be 32 KB long. UTF-8 would make all lone surrogates alike. */
export function digestOf(producerId: string): Buffer {
  return createHash('sha256').update(producerId, 'utf16le').digest();
}

/** Messages or jobs on their way in. */
interface Arrivals<Item> {
  readonly destination: StoreId;
  readonly messages: readonly Item[];
  readonly origin: Origin | null;
}

/** Hands `store` those that are not resends. It returns the position of the first, or 0 if it kept none. */
export function appendOnce<Item>(
  { destination, messages, origin }: Arrivals<Item>,
  marks: Marks,
  store: (messages: readonly Item[]) => number,
): Appended {
  if (messages.length === 0) return { first: 0, resent: 0 };
  if (origin === null) return { first: store(messages), resent: 0 };

  const mark = marks.get(destination, origin.producerId);
  const resent = countResent(origin, mark);
  const first = resent < messages.length ? store(messages.slice(resent)) : 0;
  if (first !== 0) marks.set(destination, origin.producerId, Math.max(mark, origin.sequences.at(-1) ?? mark));
  return { first, resent };
}

function countResent({ sequences, mayBeResent }: Origin, mark: number): number {
  if (!mayBeResent) return 0;
  const firstNew = sequences.findIndex((sequence) => sequence > mark);
  return firstNew === -1 ? sequences.length : firstNew;
}
