import type { ResendCheck } from './append-operation.js';

/** Jobs are kept in the order of these. The store gives out the serials, which rise from 1 and are never used again. */
export interface JobKey {
  /** Epoch milliseconds: a whole number from 0 to `LATEST_DUE`. */
  readonly due: number;
  readonly serial: number;
}

export const MAX_DUE_TIME = 2 ** 48 - 1;

export interface NewJob {
  /** What clients know it by. Several jobs may have the same. */
  readonly id: string;
  readonly due: number;
  /** Opaque to the store. It counts as live bytes. */
  readonly data: Buffer;
}

export interface StoredJob extends NewJob, JobKey {}

/** Like an append, it has a result, whose `first` is a serial, and leaves out resends. */
export interface AddJobsOperation {
  readonly op: 'addJobs';
  readonly jobs: readonly NewJob[];
  readonly origin: ResendCheck | null;
}

export type JobOperation =
  | AddJobsOperation
  /** Keys that no job has are passed over, and so are damaged jobs, whose ids are not known. */
  | { readonly op: 'removeJobs'; readonly keys: readonly JobKey[] }
  | { readonly op: 'removeJobsById'; readonly id: string };

export interface JobRequest {
  /** The first key that is wanted, whether or not a job has it. */
  readonly from: JobKey;
  /** Only the jobs whose ids have this slot. They come in the order of their serials, from that of `from`. */
  readonly slot?: number;
  /** The latest due time that is wanted. */
  readonly until: number;
  readonly maxJobs: number;
  /** The page ends with the job that reaches this many bytes, so it always has room for one. */
  readonly maxBytes: number;
}

export interface JobPage {
  readonly jobs: readonly StoredJob[];
  /** The jobs up to `next` whose records cannot be read. They stay in the store, and take no room in the page. */
  readonly damaged: readonly JobKey[];
  /** The key of the first job after these, even if it is due later than was asked; null if there is none. */
  readonly next: JobKey | null;
  /** How many jobs the store has in all. */
  readonly total: number;
}
