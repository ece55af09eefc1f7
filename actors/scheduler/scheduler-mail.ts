import type { Destination } from '../../model/destination/destination.js';
import type { ProducerMail, EnqueueMail } from '../destination/enqueue-mail.js';
import { addressOf, type Address } from '../system/address.js';

export const SCHEDULER: Address<SchedulerMail> = addressOf(0, 3);

/** The earliest and the latest due time. */
export interface TimeSpan {
  readonly from: number;
  readonly until: number;
}

export type JobCommand =
  | { readonly action: 'browse'; readonly span: TimeSpan; readonly replyTo: Destination }
  | { readonly action: 'removeAll'; readonly span: TimeSpan }
  | { readonly action: 'remove'; readonly id: string };

/** Mail to the scheduler. It is a producer when it answers a browse of the jobs. */
export interface SchedulerMail extends EnqueueMail, ProducerMail {
  manageJobs: [{ order: JobCommand }, null];
  /** `name` is a handle or an id. */
  deleteJob: [{ name: string }, null];
  /** Sent while the scheduler is off. */
  delayIgnored: { destinations: readonly Destination[] };
  /** Asks when a delay was last ignored for the destination because the scheduler was off. */
  findIgnoredDelay: [{ destination: Destination }, number | null];
}
