// The broker's threads and the stages that a message passes on them. As in views.ts, these types are the HTTP API's
// JSON. Counters only grow while a thread lives, so rates and averages come from two readings.

/** In the order in which a message passes them. `store` has its own thread, and the other stages run on each shard. */
export const STAGES = ['decode', 'actors', 'store', 'write'] as const;
export type Stage = (typeof STAGES)[number];

export interface StageView {
  readonly stage: Stage;
  /** The work that is waiting for the stage, in `depthUnit`s. */
  readonly depth: number;
  readonly depthUnit: string;
  readonly batches: number;
  /** The work that the stage has completed, in `itemUnit`s. Units are plural nouns, such as `bytes`. */
  readonly items: number;
  readonly itemUnit: string;
  readonly busyMs: number;
}

export interface ThreadView {
  /** `main`, `shard-0` and so on, or `store`. */
  readonly name: string;
  readonly role: 'main' | 'shard' | 'store';
  /** The time for which the thread's event loop has been active. */
  readonly busyMs: number;
  /** From 0 to 1: the share of the time that it was busy, since a reading at least a second before. */
  readonly load: number;
  readonly heapBytes: number;
  readonly connections: number;
  readonly stages: readonly StageView[];
}

/** How long the store's commits took, each with its sync to disk. */
export interface SyncView {
  readonly count: number;
  readonly totalMs: number;
  /** The buckets are cumulative: each counts all commits that took no longer than its bound. */
  readonly buckets: readonly { readonly upToMs: number; readonly count: number }[];
}

export interface Threads {
  readonly now: number;
  /** There are no shards between a failure and their next start. */
  readonly threads: readonly ThreadView[];
  readonly syncs: SyncView;
  /** How often the shards have been started again after a failure. */
  readonly restarts: number;
  /** The resident memory of the whole process. */
  readonly residentBytes: number;
}
