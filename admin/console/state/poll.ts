import { signal } from '@preact/signals';
import { useEffect, useState } from 'preact/hooks';
import { read, type Query } from './api.js';

export const FAST_POLL_MS = 2000;
/** The interval for requests that make the broker scan all its destinations, or a queue's messages. */
export const SLOW_POLL_MS = 5000;
/** While responses are slow, polling waits this many times their duration, so that it adds little load. */
const BACKOFF_FACTOR = 10;
const MAX_BACKOFF_MS = 30_000;

export const isPaused = signal(false);

export interface Sample<Data> {
  readonly data: Data;
  readonly at: number;
}

export interface Polled<Data> {
  /** The last response, which is kept when a later request fails. */
  readonly data?: Data;
  readonly at?: number;
  readonly previous?: Sample<Data>;
  readonly error?: Error;
  /** The data belongs to an earlier query, such as the previous search. */
  readonly isOutdated?: boolean;
}

export type Loader<Data> = (signal: AbortSignal) => Promise<Data>;

const activePolls = new Set<() => void>();

/** Runs every poll on the page at once. */
export function refresh(): void {
  for (const pollNow of activePolls) pollNow();
}

document.addEventListener('visibilitychange', () => {
  if (!document.hidden && !isPaused.value) refresh();
});

interface Polling<Data> {
  readonly load: Loader<Data>;
  readonly everyMs: number;
  readonly evenIfHidden?: boolean;
  readonly onData: (data: Data) => void;
  readonly onError: (error: Error) => void;
}

/** Polls with one request at a time, until the returned function is called. */
export function poll<Data>({ load, everyMs, evenIfHidden, onData, onError }: Polling<Data>): () => void {
  let controller = new AbortController();
  let timer = 0;
  let lastTookMs = 0;

  async function request(): Promise<void> {
    cancel();
    const { signal } = (controller = new AbortController());
    const start = performance.now();
    let delayMs = everyMs;
    try {
      const data = await load(signal);
      if (!signal.aborted) onData(data);
      const tookMs = performance.now() - start;
      delayMs = Math.max(everyMs, Math.min(BACKOFF_FACTOR * Math.min(tookMs, lastTookMs), MAX_BACKOFF_MS));
      lastTookMs = tookMs;
    } catch (error) {
      if (!signal.aborted) onError(error instanceof Error ? error : new Error(String(error)));
    }
    if (!signal.aborted) timer = window.setTimeout(requestIfWatched, delayMs);
  }

  function requestIfWatched(): void {
    if (!isPaused.value && (evenIfHidden || !document.hidden)) pollNow();
  }

  function pollNow(): void {
    void request();
  }

  function cancel(): void {
    controller.abort();
    clearTimeout(timer);
  }

  activePolls.add(pollNow);
  pollNow();
  return () => {
    activePolls.delete(pollNow);
    cancel();
  };
}

/** `dependencies` must hold everything that `load` depends on. Polling restarts when it changes. */
export function usePoll<Data>(dependencies: unknown, load: Loader<Data>, everyMs = FAST_POLL_MS): Polled<Data> {
  const key = JSON.stringify(dependencies);
  const [state, setState] = useState<Polled<Data> & { key: string }>({ key });

  useEffect(() => {
    let last: Sample<Data> | undefined;
    return poll({
      load,
      everyMs,
      onData(data) {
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

/** Returns a counter's rate, or null if the rate is unknown, as when a restart has reset the counter. */
export function perSecond(now: number, before: number | undefined, elapsedMs: number): number | null {
  return before === undefined || now < before || elapsedMs <= 0 ? null : ((now - before) * 1000) / elapsedMs;
}

export function elapsedOf({ at, previous }: Polled<unknown>): number {
  return at === undefined || previous === undefined ? 0 : at - previous.at;
}
