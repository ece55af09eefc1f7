import { createHash } from 'node:crypto';
import type { Appended, Origin, StoreId } from '../model/store-operations.js';
import { isMarked, withMarked, type Mark } from './mark.js';

/** Past this many, the marks that were written longest ago go. */
export const MAX_MARKS = 100_000;

/** The destination under which the marks of jobs are kept. No real one has this id. */
export const SCHEDULER_ID = 0;

/** One for each producer and destination. */
export interface Marks {
  get(destination: number, producerId: string): Mark;
  set(destination: number, producerId: string, mark: Mark): void;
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
  if (messages.length === 0) return { first: 0, resent: [] };
  if (origin === null) return { first: store(messages), resent: [] };

  const mark = marks.get(destination, origin.producerId);
  const { sequences, mayBeResent } = origin;
  const isResent = (index: number): boolean => mayBeResent && isMarked(mark, sequences[index] ?? NaN);
  const resent = [...messages.keys()].filter(isResent);
  const fresh = resent.length === 0 ? messages : messages.filter((_, index) => !isResent(index));
  const first = fresh.length > 0 ? store(fresh) : 0;
  if (first !== 0) marks.set(destination, origin.producerId, withMarked(mark, sequences));
  return { first, resent };
}
