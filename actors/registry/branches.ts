import type { PreparedBranch } from '../../model/branch-operations.js';
import { quote, type Failure } from '../../model/errors.js';
import type { StoreId, Unit } from '../../model/store-operations.js';
import type { BranchStep } from '../client.js';
import { commitParts, rolledBack } from '../connection/transaction.js';
import { gather, type Actor, type Done } from '../system/actor.js';
import { STORE, type Address } from '../system/address.js';
import type { Joint, Notice, RecoveredPart, Request, TransactionPart } from '../system/mail.js';
import { SerialTasks } from '../system/serial-tasks.js';

/** Gives the stored parts of one queue, topic or holding, and notes the address at which it now runs. */
export type ClaimParts = (owner: StoreId, address: Address) => RecoveredPart[];

interface Branch {
  readonly xid: string;
  readonly number: number;
  /** What each connection did, known once it is sealed. Null is for work from before the start. */
  readonly members: Map<Address | null, readonly TransactionPart[]>;
  isPrepared: boolean;
  /** Why it can only be rolled back. */
  failure: Failure | null;
}

const DESERTED: Failure = { code: 'gone', reason: 'A connection that was part of it has closed' };

/** Coordinates XA branches. Several connections may work in one, and any may prepare or end it. */
export class Branches {
  private readonly branches = new Map<string, Branch>();
  private readonly tasks = new SerialTasks<string>();
  private lastNumber = 0;

  constructor(private readonly registry: Actor) {}

  restore(stored: readonly PreparedBranch[]): ClaimParts {
    const byOwner = new Map<StoreId, { part: RecoveredPart; claimed: TransactionPart[] }[]>();
    for (const { branch: number, xid, parts } of stored) {
      const claimed: TransactionPart[] = [];
      this.branches.set(xid, { xid, number, members: new Map([[null, claimed]]), isPrepared: true, failure: null });
      this.lastNumber = Math.max(this.lastNumber, number);
      for (const part of parts) {
        const siblings = byOwner.get(part.owner) ?? [];
        byOwner.set(part.owner, siblings);
        siblings.push({ part: { ...part, transaction: this.registry.context.newAddress() }, claimed });
      }
    }
    return (owner, address) =>
      (byOwner.get(owner) ?? []).map(({ part, claimed }) => {
        const { transaction, held } = part;
        const count = held.reduce((sum, { positions }) => sum + positions.length, 0);
        claimed.push({
          address,
          transaction,
          acknowledged: count > 0 ? [{ consumer: transaction, tags: [1, count] }] : [],
        });
        return part;
      });
  }

  prepared(): string[] {
    return [...this.branches.values()].filter(({ isPrepared }) => isPrepared).map(({ xid }) => xid);
  }

  enlist(request: Request<'enlist'>): void {
    const { xid, from } = request;
    this.inTurn(xid, (known) => {
      if (known?.isPrepared) return this.registry.answer(request, true);
      const limit = this.registry.context.bounds.branches;
      if (known === undefined && this.branches.size >= limit) {
        const reason = `The broker has ${limit} XA branches that have not ended, its limit`;
        return this.registry.conclude(request, { code: 'limit-reached', reason });
      }
      const branch = known ?? { xid, number: ++this.lastNumber, members: new Map(), isPrepared: false, failure: null };
      this.branches.set(xid, branch);
      branch.members.set(from, []);
      this.registry.answer(request, false);
    });
  }

  deserted({ xid, connection }: Notice<'deserted'>): void {
    this.inTurn(xid, (branch) => {
      if (!branch?.members.delete(connection)) return;
      branch.failure = DESERTED;
      if (branch.members.size === 0) this.branches.delete(xid);
    });
  }

  advance(request: Request<'advanceBranch'>): void {
    const { xid, step } = request;
    let branch: Branch | undefined;
    const task = (done: Done): void => {
      branch = this.branches.get(xid);
      if (branch) this.take(step, branch, done);
      else done({ code: 'branch-unknown', reason: `There is no XA branch ${quote(xid)}` });
    };
    this.tasks.run(xid, task, (failure) => {
      if (failure) this.registry.conclude(request, failure);
      else this.registry.answer(request, branch?.isPrepared === false && partsOf(branch).length === 0);
    });
  }

  private take(step: BranchStep, branch: Branch, done: Done): void {
    if (branch.isPrepared) {
      return step === 'prepare' ? done(null) : this.resolve(branch, step !== 'rollback', done);
    }
    if (step === 'rollback') return this.end(branch, false, done);
    if (step === 'commit') {
      return done({ code: 'branch-misused', reason: `The XA branch ${quote(branch.xid)} has not been prepared` });
    }
    const finish: Done = (failure) => {
      if (branch.isPrepared) done(null);
      else this.end(branch, failure === null, () => done(failure && rolledBack(failure)));
    };
    this.seal(branch, (failure) => {
      const parts = partsOf(branch);
      if (failure || parts.length === 0) finish(failure);
      else if (step === 'prepare') this.prepare(branch, finish);
      else commitParts(this.registry, parts, this.jointOf(parts.length), finish);
    });
  }

  private seal({ xid, members, failure }: Branch, done: Done): void {
    if (failure) return done(failure);
    gather(
      [...members.keys()].filter((member) => member !== null),
      (connection, sealed) =>
        this.registry.ask(connection, { kind: 'seal', xid }, (outcome) => {
          if (outcome.failure === null) members.set(connection, outcome.value);
          sealed(outcome.failure?.code === 'gone' ? DESERTED : outcome.failure);
        }),
      done,
    );
  }

  private prepare(branch: Branch, done: Done): void {
    const { xid, number } = branch;
    const parts = partsOf(branch);
    const joint = this.jointOf(parts.length + 1);
    // The store's answer speaks for all parts.
    for (const { address, transaction, acknowledged } of parts) {
      this.registry.request(address, { kind: 'prepare', branch: number, transaction, joint, acknowledged }, () => {});
    }
    this.write([{ op: 'prepareBranch', branch: number, xid }], joint, (failure) => {
      branch.isPrepared = failure === null;
      done(failure);
    });
  }

  /** If the store fails, the branch stays prepared, and the transaction manager has to ask again. */
  private resolve(branch: Branch, isCommitted: boolean, done: Done): void {
    const parts = isCommitted ? partsOf(branch) : [];
    const joint = this.jointOf(parts.length + 1);
    const steps = [
      (applied: Done): void => commitParts(this.registry, parts, joint, applied),
      (applied: Done): void => this.write([{ op: 'endBranch', branch: branch.number }], joint, applied),
    ];
    gather(
      steps,
      (step, applied) => step(applied),
      (failure) => {
        if (failure) done({ code: 'branch-in-doubt', reason: `The XA branch is still prepared. ${failure.reason}` });
        else this.end(branch, isCommitted, done);
      },
    );
  }

  private end({ xid, members }: Branch, isCommitted: boolean, done: Done): void {
    const { context } = this.registry;
    this.branches.delete(xid);
    gather(
      members,
      ([connection, parts], left) => {
        const undo = (isConnectionGone: boolean): void => {
          for (const { address, transaction, acknowledged } of isCommitted ? [] : parts) {
            context.send(address, { kind: 'rollback', transaction });
            if (isConnectionGone) for (const held of acknowledged) context.send(address, { kind: 'giveBack', ...held });
          }
          left(null);
        };
        if (connection === null) undo(true);
        else
          this.registry.request(connection, { kind: 'leaveBranch', xid, isCommitted }, (gone) => undo(gone !== null));
      },
      done,
    );
  }

  private inTurn(xid: string, action: (branch: Branch | undefined) => void): void {
    this.tasks.run(
      xid,
      (done) => done(null),
      () => action(this.branches.get(xid)),
    );
  }

  private jointOf(parts: number): Joint {
    return { id: this.registry.context.newAddress(), parts };
  }

  private write(unit: Unit, joint: Joint, done: Done): void {
    this.registry.request(STORE, { kind: 'write', unit, urgent: true, joint }, done);
  }
}

function partsOf({ members }: Branch): TransactionPart[] {
  return [...members.values()].flat();
}
