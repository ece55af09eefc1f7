import { useRef } from 'preact/hooks';
import type { Traffic } from '../../../model/admin/views.js';
import { perSecond, type Polled, type Sample } from './poll.js';

/** The broker keeps no history, so charts show what this page has seen. */
const KEPT_MS = 10 * 60_000;
/** Closer samples, such as those that follow an action, are dropped because they would give jagged rates. */
const MIN_GAP_MS = 900;

export type History<Data> = readonly Sample<Data>[];

export function appendSample<Data>(history: History<Data>, data: Data, at: number): History<Data> {
  const last = history.at(-1);
  if (last !== undefined && at >= last.at && at - last.at < MIN_GAP_MS) return history;
  return [...history.filter((sample) => sample.at > at - KEPT_MS && sample.at < at), { data, at }];
}

export function useHistory<Data>({ data, at }: Polled<Data>): History<Data> {
  const history = useRef<History<Data>>([]);
  if (data !== undefined && at !== undefined) history.current = appendSample(history.current, data, at);
  return history.current;
}

export function ratesOf<Data>(history: History<Data>, counter: (data: Data) => number): (number | null)[] {
  return history.map(({ data, at }, index) => {
    const before = history[index - 1];
    return before === undefined ? null : perSecond(counter(data), counter(before.data), at - before.at);
  });
}

export function droppedOf({ dropped }: Traffic): number {
  return Object.values(dropped).reduce((sum, count) => sum + count, 0);
}
