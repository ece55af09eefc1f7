import type { StagedMessages } from './staged-operations.js';
import type { StoreId } from './store-id.js';

/** The pending changes of a prepared XA branch to one queue, topic or subscription queue, or to the scheduler. */
export interface BranchPart {
  /** 0 for the scheduler. */
  readonly owner: StoreId;
  /** The sender's client id. */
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
  /** Shares a write batch with all the branch's parts, in any order. A part of an unprepared branch is dropped. */
  | { readonly op: 'prepareBranch'; readonly branch: number; readonly xid: string }
  | {
      readonly op: 'addBranchPart';
      readonly branch: number;
      readonly part: BranchPart;
      readonly staged?: StagedMessages;
    }
  /** Deletes only the branch and its parts. Any effects of the parts are other operations in the same write batch. */
  | { readonly op: 'endBranch'; readonly branch: number };

export interface PreparedBranch {
  /** A whole number of 48 bits at most, which no other prepared branch has. It may be used again afterwards. */
  readonly branch: number;
  readonly xid: string;
  /** The parts' owners may have been deleted since the prepare. */
  readonly parts: readonly BranchPart[];
}

/** Says that a connection has worked in a branch that is not prepared. It is stored as a branch without parts. */
export interface UnpreparedWork {
  readonly xid: string;
  /**
   * Identifies the connection's first send or acknowledgement in the branch. Null if a replay could not be recognised.
   */
  readonly firstStep: string | null;
}

/** No xid's name has a space. */
const UNPREPARED = 'unprepared ';

/** Returns the text that is stored in place of the branch's xid. */
export function encodeUnpreparedWork({ xid, firstStep }: UnpreparedWork): string {
  return `${UNPREPARED}${xid} ${firstStep ?? ''}`;
}

/** Null for the xid of a prepared branch. */
export function decodeUnpreparedWork(name: string): UnpreparedWork | null {
  if (!name.startsWith(UNPREPARED)) return null;
  const space = name.indexOf(' ', UNPREPARED.length);
  return { xid: name.slice(UNPREPARED.length, space), firstStep: name.slice(space + 1) || null };
}
