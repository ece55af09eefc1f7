import { signal } from '@preact/signals';
import { useEffect, useState } from 'preact/hooks';
import { read, type Query } from './api.js';

export const FAST_POLL_MS = 2000;
/** For what makes the broker go through all its destinations, or through a queue's messages. */
export const SLOW_POLL_MS = 5000;
/** While answers are slow, a question waits this many times as long, so watching never takes much of a broker. */
const REST_FACTOR = 10;
const MAX_REST_MS = 30_000;

export const isPaused = signal(false);

export interface Sample<Data> {
  readonly data: Data;
  readonly at: number;
}

export interface Polled<Data> {
  /** The last answer, which stays when a later question fails. */
  readonly data?: Data;
  readonly at?: number;
  readonly previous?: Sample<Data>;
  readonly error?: Error;
  /** The answer is to an earlier question, such as another search. */
  readonly isOutdated?: boolean;
}

export type Loader<Data> = (signal: AbortSignal) => Promise<Data>;

const wakers = new Set<() => void>();

/** Asks every question on the page again, at once. */
export function refresh(): void {
  for (const wake of wakers) wake();
}

document.addEventListener('visibilitychange', () => {
  if (!document.hidden && !isPaused.value) refresh();
});

export interface Polling<Data> {
  readonly load: Loader<Data>;
  readonly everyMs: number;
  readonly evenIfHidden?: boolean;
  readonly onAnswer: (data: Data) => void;
  readonly onError: (error: Error) => void;
}

/** One question at a time, until the function that it returns is called. */
export function poll<Data>({ load, everyMs, evenIfHidden, onAnswer, onError }: Polling<Data>): () => void {
  let question = new AbortController();
  let timer = 0;
  let lastTookMs = 0;

  async function ask(): Promise<void> {
    cancel();
    const { signal } = (question = new AbortController());
    const start = performance.now();
    let rest = everyMs;
    try {
      const data = await load(signal);
      if (!signal.aborted) onAnswer(data);
      const tookMs = performance.now() - start;
      rest = Math.max(everyMs, Math.min(REST_FACTOR * Math.min(tookMs, lastTookMs), MAX_REST_MS));
      lastTookMs = tookMs;
    } catch (error) {
      if (!signal.aborted) onError(error instanceof Error ? error : new Error(String(error)));
    }
    if (!signal.aborted) timer = window.setTimeout(askIfWatched, rest);
  }

  function askIfWatched(): void {
    if (!isPaused.value && (evenIfHidden || !document.hidden)) wake();
  }

  function wake(): void {
    void ask();
  }

  function cancel(): void {
    question.abort();
    clearTimeout(timer);
  }

  wakers.add(wake);
  wake();
  return () => {
    wakers.delete(wake);
    cancel();
  };
}

/** `question` stands for all that `load` depends on. */
export function usePoll<Data>(question: unknown, load: Loader<Data>, everyMs = FAST_POLL_MS): Polled<Data> {
  const key = JSON.stringify(question);
  const [state, setState] = useState<Polled<Data> & { key: string }>({ key });

  useEffect(() => {
    let last: Sample<Data> | undefined;
    return poll({
      load,
      everyMs,
      onAnswer(data) {
        const previous = last;
        last = { data, at: Date.now() };
        setState({ key, ...last, previous });
      },
      onError: (error) => setState({ key, ...last, error }),
    });
  }, [key]);

  return state.key === key ? state : { data: state.data, isOutdated: true };
}

export function useApi<Data>(path: string, query: Query = {}, everyMs = FAST_POLL_MS): Polled<Data> {
  return usePoll([path, query], (signal) => read<Data>(path, query, signal), everyMs);
}

/** How fast a counter grew. Null if that is unknown, as when a restart has set the counter back. */
export function perSecond(now: number, before: number | undefined, elapsedMs: number): number | null {
  return before === undefined || now < before || elapsedMs <= 0 ? null : ((now - before) * 1000) / elapsedMs;
}

export function elapsedOf({ at, previous }: Polled<unknown>): number {
  return at === undefined || previous === undefined ? 0 : at - previous.at;
}
