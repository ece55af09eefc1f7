import type { BranchPart, PreparedBranch } from '../../model/store/branch-operations.js';

interface Branch {
  readonly xid: string;
  readonly parts: BranchPart[];
  bytes: number;
}

/** The prepared XA branches of the memory store. */
export class MemoryBranches {
  private readonly branches = new Map<number, Branch>();
  bytes = 0;

  prepare(number: number, xid: string): void {
    if (!this.branches.has(number)) this.branches.set(number, { xid, parts: [], bytes: 0 });
  }

  addPart(number: number, part: BranchPart): void {
    const branch = this.branches.get(number);
    if (branch === undefined) return;
    const messages = part.messages.map((view) => Buffer.from(view));
    const bytes = messages.reduce((sum, message) => sum + message.length, 0);
    branch.parts.push({ ...part, messages });
    branch.bytes += bytes;
    this.bytes += bytes;
  }

  end(number: number): void {
    this.bytes -= this.branches.get(number)?.bytes ?? 0;
    this.branches.delete(number);
  }

  list(): PreparedBranch[] {
    return [...this.branches]
      .map(([branch, { xid, parts }]) => ({ branch, xid, parts: [...parts] }))
      .sort((left, right) => left.branch - right.branch);
  }
}
