import { useEffect, useState } from 'preact/hooks';
import type { Loader, Polled } from './poll.js';

/** Loads fresh data when a dialog opens. The data changes only on `reload`, never while the operator reads it. */
export function useCount<Data>(load: Loader<Data>): Polled<Data> & { reload: () => void } {
  const [round, setRound] = useState(0);
  const [state, setState] = useState<Polled<Data> & { round: number }>({ round });
  useEffect(() => {
    const closing = new AbortController();
    load(closing.signal).then(
      (data) => setState({ round, data }),
      (error: unknown) => {
        if (!closing.signal.aborted)
          setState({ round, error: error instanceof Error ? error : new Error(String(error)) });
      },
    );
    return () => closing.abort();
  }, [round]);
  return { ...(state.round === round && state), reload: () => setRound(round + 1) };
}
