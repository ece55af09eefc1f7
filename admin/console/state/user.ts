import { computed, signal } from '@preact/signals';
import type { UserView } from '../../../model/admin/views.js';
import { read } from './api.js';
import { poll } from './poll.js';

/** A reload of the broker's users may change a role. */
const RECHECK_MS = 30_000;

export const user = signal<UserView | null>(null);

/** Decides only which controls are shown. The broker enforces permissions itself. */
export const mayChange = computed(() => user.value?.mayChange ?? false);

export function watchUser(): void {
  poll({
    load: (signal) => read<UserView>('user', {}, signal),
    everyMs: RECHECK_MS,
    onData: (data) => (user.value = data),
    // The banner reports an outage, and this poll runs again when the outage ends.
    onError: () => {},
  });
}
