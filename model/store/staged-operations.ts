import type { AppendOperation, AppendResult } from './append-operation.js';
import type { StoreId } from './store-id.js';

// A unit that is too large for one commit is applied in several, of which one decides it. Before that one, its messages
// are *staged*: stored in their last places, where no read finds them. After it, what it has consumed is removed.

/** Staged messages lie this far beyond the end of their lane, which leaves others room to append in the meantime. */
export const STAGING_GAP = 2 ** 24;

/** Its result has the positions that the messages get if an `appendStaged` follows. */
export interface StageOperation extends Omit<AppendOperation, 'op' | 'subscriptionQueues'> {
  readonly op: 'stage';
  /** Those of the origin's sequence numbers that the same unit has staged in this destination already. */
  readonly earlier: readonly number[];
}

/** As an `append`. One unit has these for all that was staged, in the same order, and after its own `append`s. */
export interface AppendStagedOperation extends Omit<AppendOperation, 'op' | 'messages'> {
  readonly op: 'appendStaged';
  readonly staged: AppendResult;
  /** Of the messages that were staged. */
  readonly lengths: readonly number[];
}

/** Its result has the number of the first message, for a branch part's `staged`. */
export interface StageBranchOperation {
  readonly op: 'stageBranch';
  readonly branch: number;
  readonly messages: readonly Buffer[];
}

export interface StagedMessages {
  readonly first: number;
  readonly count: number;
  readonly bytes: number;
}

/**
 * `removeLater` binds the store to remove the messages: at the `finishRemoval` that names the first of them, or else
 * before it next gives its catalog. Until then reads may still find them.
 */
export type RemovalOperation =
  | {
      readonly op: 'removeLater';
      readonly backlog: StoreId;
      readonly lane: number;
      readonly positions: readonly number[];
    }
  | {
      readonly op: 'finishRemoval';
      readonly backlog: StoreId;
      readonly lane: number;
      readonly first: number;
      readonly count: number;
    };

export type StagedOperation = StageOperation | AppendStagedOperation | StageBranchOperation | RemovalOperation;
