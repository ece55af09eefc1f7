import type { ProducerSequences } from './producer-sequences.js';

/**
 * The older sequence numbers that no longer fit in `ProducerSequences`, as a bitmap: the index of the first word, and
 * then the words. A producer of several destinations leaves a gap with each message, which costs one bit here.
 */
export type SequenceHistory = readonly number[];

/** A resend is recognised if its producer has sent fewer messages than this since. */
export const RESEND_WINDOW = 32_768;

const WORD_BITS = 32;

export function isInHistory(history: SequenceHistory, sequence: number): boolean {
  const index = wordOf(sequence) - (history[0] ?? 0);
  return index >= 0 && ((history[index + 1] ?? 0) & bitOf(sequence)) !== 0;
}

/** Adds the runs, and forgets all below `oldest`, to the word. At least one run must reach that far. */
export function withRuns(history: SequenceHistory, runs: ProducerSequences, oldest: number): SequenceHistory {
  const [formerFirst = Infinity, ...former] = history;
  const first = Math.max(wordOf(oldest), Math.min(formerFirst, wordOf(runs[0] ?? 0)));
  const last = Math.max(wordOf(runs.at(-1) ?? 0), former.length === 0 ? 0 : formerFirst + former.length - 1);
  const words = Array.from({ length: last - first + 1 }, (_, index) => former[first + index - formerFirst] ?? 0);
  for (let at = 0; at < runs.length; at += 2) {
    for (let sequence = Math.max(runs[at] ?? 0, oldest); sequence <= (runs[at + 1] ?? 0); sequence++) {
      const index = wordOf(sequence) - first;
      words[index] = (words[index] ?? 0) | bitOf(sequence);
    }
  }
  return [first, ...words];
}

function wordOf(sequence: number): number {
  return Math.floor(sequence / WORD_BITS);
}

function bitOf(sequence: number): number {
  return 1 << (sequence % WORD_BITS);
}
