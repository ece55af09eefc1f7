import { useEffect, useState } from 'preact/hooks';
import type { Loader, Polled } from './poll.js';

/**
 * For a dialog, which shows nothing that was fetched before it opened. The answer does not change while the operator
 * reads it, but only after `again`.
 */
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
