import type { ConsumerReport } from '../../../actors/system/reports.js';
import type { Finding } from '../../../model/views.js';

/** A finding that holds at this moment. Many do for an instant on a busy destination, so it says since when. */
export interface Suspicion extends Finding {
  readonly since: number;
}

/** For a state that does not pass by itself. */
export const LASTING = -Infinity;

export function lastProgressOf(consumers: readonly ConsumerReport[]): number {
  return consumers.reduce((latest, { pace }) => Math.max(latest, pace.lastProgressAt), -Infinity);
}

export function canTake({ hasRoom, isCongested }: ConsumerReport): boolean {
  return hasRoom && !isCongested;
}
