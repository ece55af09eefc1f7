import type { ConsumerReport } from '../../../actors/system/reports.js';
import type { Finding } from '../../../model/admin/views.js';

/** A finding that holds at this moment. Many do for an instant on a busy destination, so it says since when. */
export interface CandidateFinding extends Finding {
  readonly since: number;
}

/** For a state that does not pass by itself. */
export const NOT_TRANSIENT = -Infinity;

export function lastProgressOf(consumers: readonly ConsumerReport[]): number {
  return consumers.reduce((latest, { activity: pace }) => Math.max(latest, pace.lastProgressAt), -Infinity);
}

export function canReceive({ hasRoom, isCongested }: ConsumerReport): boolean {
  return hasRoom && !isCongested;
}
