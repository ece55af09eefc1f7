import { createHash } from 'node:crypto';
import type { AppendResult, ResendCheck } from '../../../model/store/append-operation.js';
import type { StoreId } from '../../../model/store/store-id.js';
import {
  hasSequence,
  MAX_RUNS,
  withSequences,
  withoutClosedGaps,
  type ProducerSequences,
} from './producer-sequences.js';
import { isInHistory, RESEND_WINDOW, withRuns } from './sequence-history.js';

/** Past this many, the marks that were written longest ago go. */
export const MAX_TRACKED_PRODUCERS = 100_000;

/** The destination under which the marks of jobs are kept. No real one has this id. */
export const SCHEDULER_ID = 0;

/** A mark's history is kept like a mark, under the producer's id and this. Real ids end in a number. */
const HISTORY = ':history';

/** One for each producer and destination. */
export interface ProducerSequenceTable {
  get(destination: number, producerId: string): ProducerSequences;
  set(destination: number, producerId: string, mark: ProducerSequences): void;
}

/** Stands for a producer's id, which may be 32 KB long. UTF-8 would make all lone surrogates alike. */
export function producerDigestOf(producerId: string): Buffer {
  return createHash('sha256').update(producerId, 'utf16le').digest();
}

/** Messages or jobs on their way in. */
interface ItemsToAppend<Item> {
  readonly destination: StoreId;
  readonly messages: readonly Item[];
  readonly origin: ResendCheck | null;
}

/** Hands `store` those that are not resends. It returns the position of the first, or 0 if it kept none. */
export function appendDeduplicated<Item>(
  { destination, messages, origin }: ItemsToAppend<Item>,
  marks: ProducerSequenceTable,
  store: (messages: readonly Item[]) => number,
): AppendResult {
  if (messages.length === 0) return { first: 0, resent: [] };
  if (origin === null) return { first: store(messages), resent: [] };

  const { fresh, resent } = filterResends({ destination, messages, origin }, marks);
  const first = fresh.length > 0 ? store(fresh) : 0;
  if (first !== 0) recordStoredSequences(marks, destination, origin);
  return { first, resent };
}

/** `resent` has their indexes. The sequence numbers in `earlier` count as stored too. */
export function filterResends<Item>(
  { destination, messages, origin }: ItemsToAppend<Item>,
  marks: ProducerSequenceTable,
  earlier: readonly number[] = [],
): { fresh: readonly Item[]; resent: number[] } {
  if (!origin?.mayBeResent) return { fresh: messages, resent: [] };
  const { producerId, sequences } = origin;
  const mark = withoutClosedGaps(marks.get(destination, producerId));
  const repeated = new Set(earlier);
  const wasStored = (sequence: number): boolean =>
    repeated.has(sequence) ||
    hasSequence(mark, sequence) ||
    (sequence < (mark.at(-1) ?? 0) && isInHistory(marks.get(destination, producerId + HISTORY), sequence));
  const isResent = (index: number): boolean => wasStored(sequences[index] ?? NaN);
  const resent = [...messages.keys()].filter(isResent);
  return { fresh: resent.length === 0 ? messages : messages.filter((_, index) => !isResent(index)), resent };
}

export function recordStoredSequences(
  marks: ProducerSequenceTable,
  destination: StoreId,
  { producerId, sequences }: ResendCheck,
): void {
  const mark = withoutClosedGaps(marks.get(destination, producerId));
  saveSequences(marks, destination, producerId, withSequences(mark, sequences));
}

/** What is forgotten can be stored twice. A gap is never closed, which would confirm a message that was not stored. */
function saveSequences(
  marks: ProducerSequenceTable,
  destination: StoreId,
  producerId: string,
  mark: ProducerSequences,
): void {
  if (mark.length <= 2 * MAX_RUNS) return marks.set(destination, producerId, mark);
  const split = mark.length - 2 * Math.ceil(MAX_RUNS / 2);
  const older = mark.slice(0, split);
  const oldest = (mark.at(-1) ?? 0) - RESEND_WINDOW;
  if ((older.at(-1) ?? 0) >= oldest) {
    const name = producerId + HISTORY;
    marks.set(destination, name, withRuns(marks.get(destination, name), older, oldest));
  }
  marks.set(destination, producerId, mark.slice(split));
}
