import { batch, signal } from '@preact/signals';
import type { Overview } from '../../../model/admin/views.js';
import { read } from './api.js';
import { appendSample, type History } from './history.js';
import { FAST_POLL_MS, poll, refresh } from './poll.js';

const OUTAGE_TIMEOUT_MS = 8000;

export const overview = signal<Overview | null>(null);
export const overviews = signal<History<Overview>>([]);
/** The error of the last poll, or null if it succeeded. */
export const outage = signal<Error | null>(null);

/** Ages are taken from the broker's clock, since the browser's may differ. */
export function brokerTime(): number {
  return overview.value?.now ?? Date.now();
}

export function watchBroker(): void {
  poll({
    load: (signal) => read<Overview>('overview', {}, AbortSignal.any([signal, AbortSignal.timeout(OUTAGE_TIMEOUT_MS)])),
    everyMs: FAST_POLL_MS,
    evenIfHidden: true,
    onData(data) {
      const hasRecovered = outage.value !== null;
      batch(() => {
        overview.value = data;
        overviews.value = appendSample(overviews.value, data, data.now);
        outage.value = null;
      });
      if (hasRecovered) queueMicrotask(refresh);
    },
    onError: (error) => (outage.value = error),
  });
}
