import type { StoreId } from './store-operations.js';

/** What a prepared XA branch is going to do to one queue, topic or holding, or to the scheduler. */
export interface BranchPart {
  /** 0 for the scheduler. */
  readonly owner: StoreId;
  /** The sender's. */
  readonly clientId: string;
  /** Packed envelopes, which get positions only at the commit. They count as live bytes. */
  readonly messages: readonly Buffer[];
  readonly held: readonly HeldRows[];
}

/** Stored messages that the branch has acknowledged. They stay in their lane, and in its depth, until the commit. */
export interface HeldRows {
  readonly lane: number;
  readonly positions: readonly number[];
  /** One for each position. */
  readonly redeliveries: readonly number[];
  /** The total length of their packed envelopes, as far as it was known. */
  readonly bytes: number;
}

export type BranchOperation =
  /** One unit has this and all the branch's parts, in any order. A part of a branch that is not prepared is dropped. */
  | { readonly op: 'prepareBranch'; readonly branch: number; readonly xid: string }
  | { readonly op: 'addBranchPart'; readonly branch: number; readonly part: BranchPart }
  /** Takes its parts with it, and touches nothing else: their effects, if any, are other operations of the unit. */
  | { readonly op: 'endBranch'; readonly branch: number };

export interface PreparedBranch {
  /** A whole number of 48 bits at most, which no other prepared branch has. It may be used again afterwards. */
  readonly branch: number;
  readonly xid: string;
  /** Their owners may have been deleted since. */
  readonly parts: readonly BranchPart[];
}
