import { computed, signal } from '@preact/signals';
import type { UserView } from '../../../model/admin/views.js';
import { read } from './api.js';
import { poll } from './poll.js';

/** A reload of the broker's users may change a role. */
const RECHECK_MS = 30_000;

export const user = signal<UserView | null>(null);

/** Decides only what is offered. The broker refuses the rest in any case. */
export const mayChange = computed(() => user.value?.mayChange ?? false);

export function watchUser(): void {
  poll({
    load: (signal) => read<UserView>('user', {}, signal),
    everyMs: RECHECK_MS,
    onAnswer: (answer) => (user.value = answer),
    // The banner tells of an outage, and its end has this asked again.
    onError: () => {},
  });
}
