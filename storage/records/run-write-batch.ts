import type { AddJobsOperation, NewJob } from '../../model/store/job-operations.js';
import type {
  AppendStagedOperation,
  StageBranchOperation,
  StageOperation,
} from '../../model/store/staged-operations.js';
import type {
  AppendOperation,
  AppendResult,
  StoreOperation,
  OperationWithResult,
  WriteBatch,
  WriteBatchResult,
} from '../../model/store/store-operations.js';
import {
  appendDeduplicated,
  filterResends,
  recordStoredSequences,
  SCHEDULER_ID,
  type ProducerSequenceTable,
} from './resends/resends.js';

/** An operation without a result. */
export type OperationWithoutResult = Exclude<StoreOperation, OperationWithResult>;

/** What each form of the store does in its own way. */
export interface BatchWriter {
  readonly producerSequences: ProducerSequenceTable;
  append(operation: AppendOperation): AppendResult;
  /** Returns the serial of the first. */
  addJobs(jobs: readonly NewJob[]): number;
  /** Each of these returns the position of the first message, or 0 if it has kept none. */
  stage(operation: StageOperation, messages: readonly Buffer[]): number;
  appendStaged(operation: AppendStagedOperation): number;
  stageBranch(operation: StageBranchOperation): number;
  apply(operation: OperationWithoutResult): void;
}

export function runWriteBatch(unit: WriteBatch, writer: BatchWriter): WriteBatchResult {
  const results: AppendResult[] = [];
  for (const operation of unit) {
    if (operation.op === 'append') results.push(writer.append(operation));
    else if (operation.op === 'addJobs') results.push(addJobs(operation, writer));
    else if (operation.op === 'stage') results.push(stage(operation, writer));
    else if (operation.op === 'appendStaged') results.push(appendStaged(operation, writer));
    else if (operation.op === 'stageBranch') results.push({ first: writer.stageBranch(operation), resent: [] });
    else if (operation.op !== 'addBranchPart') writer.apply(operation);
  }
  // Last, since a unit that several actors made may have them before their branch.
  for (const operation of unit) if (operation.op === 'addBranchPart') writer.apply(operation);
  return results;
}

function stage(operation: StageOperation, writer: BatchWriter): AppendResult {
  const { fresh, resent } = filterResends(operation, writer.producerSequences, operation.earlier);
  return { first: fresh.length > 0 ? writer.stage(operation, fresh) : 0, resent };
}

function appendStaged(operation: AppendStagedOperation, writer: BatchWriter): AppendResult {
  const { destination, origin, staged } = operation;
  const first = staged.first === 0 ? 0 : writer.appendStaged(operation);
  if (first !== 0 && origin !== null) recordStoredSequences(writer.producerSequences, destination, origin);
  return { first, resent: staged.resent };
}

function addJobs({ jobs, origin }: AddJobsOperation, writer: BatchWriter): AppendResult {
  return appendDeduplicated({ destination: SCHEDULER_ID, messages: jobs, origin }, writer.producerSequences, (kept) =>
    writer.addJobs(kept),
  );
}
