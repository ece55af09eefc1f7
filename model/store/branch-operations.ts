import type { StagedMessages } from './staged-operations.js';
import type { StoreId } from './store-id.js';

/** What a prepared XA branch is going to do to one queue, topic or subscription queue, or to the scheduler. */
export interface BranchPart {
  /** 0 for the scheduler. */
  readonly owner: StoreId;
  /** The sender's. */
  readonly clientId: string;
  /** Packed envelopes, which get positions only at the commit. They count as live bytes. */
  readonly messages: readonly Buffer[];
  readonly held: readonly AcknowledgedMessages[];
}

/** Stored messages that the branch has acknowledged. They stay in their lane, and in its depth, until the commit. */
export interface AcknowledgedMessages {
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
  | {
      readonly op: 'addBranchPart';
      readonly branch: number;
      readonly part: BranchPart;
      readonly staged?: StagedMessages;
    }
  /** Takes its parts with it, and touches nothing else: their effects, if any, are other operations of the unit. */
  | { readonly op: 'endBranch'; readonly branch: number };

export interface PreparedBranch {
  /** A whole number of 48 bits at most, which no other prepared branch has. It may be used again afterwards. */
  readonly branch: number;
  readonly xid: string;
  /** Their owners may have been deleted since. */
  readonly parts: readonly BranchPart[];
}

/** Says that a connection has worked in a branch that is not prepared. It is stored as a branch without parts. */
export interface UnpreparedWork {
  readonly xid: string;
  /** Names its first send or acknowledgement. Null if a replay could not be recognised. */
  readonly firstStep: string | null;
}

/** No xid's name has a space. */
const UNPREPARED = 'unprepared ';

/** What stands in the place of the stored branch's xid. */
export function encodeUnpreparedWork({ xid, firstStep }: UnpreparedWork): string {
  return `${UNPREPARED}${xid} ${firstStep ?? ''}`;
}

/** Null for the xid of a prepared branch. */
export function decodeUnpreparedWork(name: string): UnpreparedWork | null {
  if (!name.startsWith(UNPREPARED)) return null;
  const space = name.indexOf(' ', UNPREPARED.length);
  return { xid: name.slice(UNPREPARED.length, space), firstStep: name.slice(space + 1) || null };
}
