import type { Failure } from '../../model/errors.js';
import type { JobRequest, JobPage } from '../../model/store/job-operations.js';
import type { WriteBatch, WriteBatchResult, PageRequest, Page, Catalog } from '../../model/store/store-operations.js';
import { STORE_THREAD, addressOf, type Address } from './address.js';
import type { AtomicGroupId } from './ids.js';

export const STORE: Address<StoreMail> = addressOf(STORE_THREAD, 0);

/** Joins the parts that several actors hand the store into one unit. */
export interface AtomicGroup {
  readonly id: AtomicGroupId;
  readonly parts: number;
}

/** Mail to the store. A write that is not urgent may wait a few milliseconds, so that it can share a sync. */
export interface StoreMail {
  catalog: [object, Catalog];
  /** If it `hasPieces`, the reply only asks for the first. */
  write: [{ unit: WriteBatch; urgent: boolean; atomicGroup: AtomicGroup | null; hasPieces?: true }, WriteBatchResult];
  /** Its `append`s or `addBranchPart` join the write. The reply asks for the next, or gives the outcome of the whole. */
  writePiece: [{ unit: WriteBatch; isLast: boolean }, WriteBatchResult];
  read: [{ page: PageRequest }, Page];
  /** Answered after the units that were whole before it arrived, urgent or not. A `read` does not wait for them. */
  readJobs: [{ jobs: JobRequest }, JobPage];
  /** Sent in the name of an actor that has gone: its part of an atomic group is empty, or fails the whole. */
  skipGroupPart: { atomicGroup: AtomicGroup; failure: Failure | null };
}
