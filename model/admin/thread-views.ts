// The broker's threads, and the stages that a message passes on them. Like those of views.ts, these are shapes of the
// HTTP API's JSON. Counters only grow while a thread lives, so rates and averages come from two readings.

/** In the order of a message's way: `decode`, `actors` and `write` are on each shard, and `store` on its own thread. */
export const STAGES = ['decode', 'actors', 'store', 'write'] as const;
export type Stage = (typeof STAGES)[number];

export interface StageView {
  readonly stage: Stage;
  /** What waits in front of it now, in `depthUnit`s. */
  readonly depth: number;
  readonly depthUnit: string;
  readonly batches: number;
  /** What it has worked through, in `itemUnit`s. Units are plural nouns, such as `bytes`. */
  readonly items: number;
  readonly itemUnit: string;
  readonly busyMs: number;
}

export interface ThreadView {
  /** `main`, `shard-0` and so on, or `store`. */
  readonly name: string;
  readonly role: 'main' | 'shard' | 'store';
  /** The time for which its event loop has not been waiting. */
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
  /** Each counts all that took no longer than its bound. */
  readonly buckets: readonly { readonly upToMs: number; readonly count: number }[];
}

export interface Threads {
  readonly now: number;
  /** There are no shards between a failure and their next start. */
  readonly threads: readonly ThreadView[];
  readonly syncs: SyncView;
  /** How often the shards have been started again after a failure. */
  readonly restarts: number;
  /** The whole process's. */
  readonly residentBytes: number;
}
