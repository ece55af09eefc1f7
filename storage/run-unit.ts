import type { AddJobsOperation, NewJob } from '../model/job-operations.js';
import type { AppendStagedOperation, StageBranchOperation, StageOperation } from '../model/staged-operations.js';
import type {
  AppendOperation,
  Appended,
  Operation,
  OperationWithResult,
  Unit,
  UnitResult,
} from '../model/store-operations.js';
import { appendOnce, leaveOutResends, markStored, SCHEDULER_ID, type Marks } from './resends.js';

/** An operation without a result. */
export type PlainOperation = Exclude<Operation, OperationWithResult>;

/** What each form of the store does in its own way. */
export interface UnitWriter {
  readonly marks: Marks;
  append(operation: AppendOperation): Appended;
  /** Returns the serial of the first. */
  addJobs(jobs: readonly NewJob[]): number;
  /** Each of these returns the position of the first message, or 0 if it has kept none. */
  stage(operation: StageOperation, messages: readonly Buffer[]): number;
  appendStaged(operation: AppendStagedOperation): number;
  stageBranch(operation: StageBranchOperation): number;
  apply(operation: PlainOperation): void;
}

export function runUnit(unit: Unit, writer: UnitWriter): UnitResult {
  const results: Appended[] = [];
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

function stage(operation: StageOperation, writer: UnitWriter): Appended {
  const { fresh, resent } = leaveOutResends(operation, writer.marks, operation.earlier);
  return { first: fresh.length > 0 ? writer.stage(operation, fresh) : 0, resent };
}

function appendStaged(operation: AppendStagedOperation, writer: UnitWriter): Appended {
  const { destination, origin, staged } = operation;
  const first = staged.first === 0 ? 0 : writer.appendStaged(operation);
  if (first !== 0 && origin !== null) markStored(writer.marks, destination, origin);
  return { first, resent: staged.resent };
}

function addJobs({ jobs, origin }: AddJobsOperation, writer: UnitWriter): Appended {
  return appendOnce({ destination: SCHEDULER_ID, messages: jobs, origin }, writer.marks, (kept) =>
    writer.addJobs(kept),
  );
}
