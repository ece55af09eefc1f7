import type { AddJobsOperation, NewJob } from '../model/job-operations.js';
import type { AppendOperation, Appended, Operation, Unit, UnitResult } from '../model/store-operations.js';
import { appendOnce, SCHEDULER_ID, type Marks } from './resends.js';

/** An operation without a result. */
export type PlainOperation = Exclude<Operation, AppendOperation | AddJobsOperation>;

/** What each form of the store does in its own way. */
export interface UnitWriter {
  readonly marks: Marks;
  append(operation: AppendOperation): Appended;
  /** Returns the serial of the first. */
  addJobs(jobs: readonly NewJob[]): number;
  apply(operation: PlainOperation): void;
}

export function runUnit(unit: Unit, writer: UnitWriter): UnitResult {
  const results: Appended[] = [];
  for (const operation of unit) {
    if (operation.op === 'append') results.push(writer.append(operation));
    else if (operation.op === 'addJobs') results.push(addJobs(operation, writer));
    else if (operation.op !== 'addBranchPart') writer.apply(operation);
  }
  // Last, since a unit that several actors made may have them before their branch.
  for (const operation of unit) if (operation.op === 'addBranchPart') writer.apply(operation);
  return results;
}

function addJobs({ jobs, origin }: AddJobsOperation, writer: UnitWriter): Appended {
  return appendOnce({ destination: SCHEDULER_ID, messages: jobs, origin }, writer.marks, (kept) =>
    writer.addJobs(kept),
  );
}
