import type { BranchStep } from '../../../actors/client.js';
import type { Failure } from '../../../model/errors.js';
import { Transaction, type Delivery } from '../model/records.js';
import { broken } from '../model/violation.js';
import type { World } from '../world.js';
import type { Send } from './producing.js';
import type { Reader } from './reader.js';
import type { User } from './user.js';
import type { Visit } from './visit.js';

/** A transaction, with what its clients have to know of it. */
export class Undertaking extends Transaction {
  /** For an XA branch: connections that work in it, and steps that are under way. */
  busy = 0;
  /** A connection has gone before it had ended its work in it, so the manager rolls it back. */
  isDoomed = false;
  /** A connection has worked in it, and has been told that the end of its work succeeded. */
  hasEndedWork = false;
  hasBeenAdvanced = false;
  readonly held: [Reader, readonly Delivery[]][] = [];

  /** Its clients hear how it has ended. */
  conclude(world: World, took: boolean, evidence: string) {
    const { model } = world;
    model.learn(this, took, evidence);
    model.transactions.delete(this);
    if (took) model.checkWhole(this);
    else model.undo(this);
    for (const sent of this.sends) {
      if (took && sent.isAdmitted) model.accept(sent);
      else if (sent.state === 'pending') sent.state = 'doubtful';
    }
    for (const [reader, taken] of this.held.splice(0)) {
      reader.held -= taken.length;
      if (!took) reader.inHand = [...taken, ...reader.inHand].toSorted((a, b) => a.dispatch - b.dispatch);
    }
  }
}

/** The transaction that a user is in. */
export class Work {
  private open: Undertaking | null = null;
  private isBranch = false;
  /** A local transaction's end has been asked for, and its session waits. */
  private isEnding = false;
  /** What a failover would send again; null if the client would roll back instead. */
  private journal: Send[] | null = null;

  constructor(
    private readonly world: World,
    private readonly user: User,
  ) {}

  /** Branches commit in any order, so each has a producer of its own. */
  get session() {
    return this.isBranch ? `${this.open?.name}` : 'transacted';
  }

  /** Begins one if need be. Null if the user cannot have one now. */
  current() {
    const { chance, plan, model, manager } = this.world;
    const { uses } = plan;
    if (this.open !== null || !(uses.transactions || uses.xa)) return this.isEnding ? null : this.open;
    const { visit, failsOver } = this.user;
    this.isBranch = uses.xa && (!uses.transactions || chance.oneIn(2));
    this.journal = failsOver && !this.isBranch ? [] : null;
    if (this.isBranch) {
      this.open = manager.enlist(visit);
    } else {
      this.open = new Undertaking(`tx${model.tick()}`);
      visit.tell({ kind: 'begin', transaction: this.open.name, mayRepeat: false });
    }
    model.transactions.add(this.open);
    return this.open;
  }

  noteSend(send: Send, mayBeReplayed: boolean) {
    if (mayBeReplayed) this.journal?.push(send);
    else this.journal = null;
    this.world.manager.noteWork(this.open, this.user.visit);
  }

  noteAcknowledgement(reader: Reader, taken: readonly Delivery[]) {
    this.journal = null;
    this.world.manager.noteWork(this.open, this.user.visit);
    this.open?.held.push([reader, taken]);
    reader.held += taken.length;
    reader.extension += taken.length;
  }

  end(commits: boolean) {
    const { world, open } = this;
    const { visit } = this.user;
    if (open === null || this.isEnding) return;
    if (this.isBranch) {
      this.open = null;
      return world.manager.delist(open, visit);
    }
    this.isEnding = open.mayFail = true;
    open.mayTake = commits;
    const onAnswer = (failure: Failure | null) => {
      if (this.open === open) this.forget();
      world.coverage.count(`transaction: ${failure ? 'failed' : commits ? 'committed' : 'rolled back'}`);
      open.conclude(world, commits && failure === null, failure?.reason ?? 'its end was confirmed');
    };
    if (!commits) return visit.ask({ kind: 'rollback', transaction: open.name }, onAnswer);
    const command = { kind: 'commit', transaction: open.name, awaited: world.chance.oneIn(2) } as const;
    visit.ask(command, onAnswer, ['transaction-rolled-back']);
  }

  /** The connection is going. */
  interrupt(visit: Visit) {
    const { open } = this;
    this.world.manager.desert(visit);
    if (open === null || this.willReplay(open)) return;
    if (!this.isBranch && !this.isEnding) this.giveUp();
    this.forget();
  }

  willReplay(transaction: Transaction) {
    return transaction === this.open && this.user.isCutOff && this.journal !== null && !this.isEnding;
  }

  replay() {
    const { open, journal } = this;
    if (open === null || journal === null) return;
    this.world.coverage.count('transaction: replayed');
    this.user.visit.tell({ kind: 'begin', transaction: open.name, mayRepeat: true });
    for (const { command } of journal) this.user.visit.tell(command);
  }

  private giveUp() {
    if (this.open === null) return;
    this.open.mayFail = true;
    this.open.conclude(this.world, false, 'its connection went');
  }

  private forget() {
    this.open = this.journal = null;
    this.isEnding = false;
  }
}

interface Membership {
  hasLeft: boolean;
  hasWorked: boolean;
}

/** An XA transaction manager. It takes each step over whichever connection is at hand. */
export class Manager {
  readonly branches = new Set<Undertaking>();
  /** The branches that each connection has worked in. */
  private readonly memberships = new WeakMap<Visit, Map<Undertaking, Membership>>();

  constructor(private readonly world: World) {}

  /** Starts a branch, or joins one that another connection has worked in. */
  enlist(visit: Visit) {
    const { chance, model, coverage } = this.world;
    const own = this.memberships.get(visit) ?? new Map<Undertaking, Membership>();
    this.memberships.set(visit, own);
    const joinable = [...this.branches].find((branch) => !branch.hasBeenAdvanced && !own.has(branch));
    const branch = joinable && chance.oneIn(2) ? joinable : new Undertaking(`xa${model.tick()}`);
    if (branch === joinable) coverage.count(branch.mayFail ? 'branch: joined after a loss' : 'branch: joined');
    this.branches.add(branch);
    own.set(branch, { hasLeft: false, hasWorked: false });
    branch.busy++;
    visit.whenEnded.push(() => this.leave(branch, visit, false));
    visit.ask({ kind: 'beginBranch', xid: branch.name });
    return branch;
  }

  delist(branch: Undertaking, visit: Visit) {
    const hasWorked = this.memberships.get(visit)?.get(branch)?.hasWorked === true;
    const onAnswer = (failure: Failure | null) => {
      branch.hasEndedWork ||= hasWorked && failure === null;
      this.leave(branch, visit, failure === null);
    };
    visit.ask({ kind: 'endBranchWork', xid: branch.name }, onAnswer, ['transaction-rolled-back']);
  }

  noteWork(branch: Undertaking | null, visit: Visit) {
    const membership = branch && this.memberships.get(visit)?.get(branch);
    if (membership) membership.hasWorked = true;
  }

  desert(visit: Visit) {
    for (const branch of this.memberships.get(visit)?.keys() ?? []) branch.mayFail ||= !branch.isPrepared;
  }

  advanceOne(visit: Visit) {
    const idle = [...this.branches].filter(({ busy }) => busy === 0);
    if (idle.length === 0) return;
    const { chance, plan } = this.world;
    const branch = chance.pick(idle);
    // Left to chance, a fault would seldom meet the second phase.
    if (branch.isPrepared && plan.uses.storeFailures && chance.oneIn(3)) this.world.setStoreBroken(true);
    this.advance(branch, visit);
  }

  advanceAll(visit: Visit) {
    for (const branch of this.branches) if (branch.busy === 0) this.advance(branch, visit);
  }

  /** After a crash, the broker has to know the prepared branches and no others. */
  recover(visit: Visit) {
    const { coverage } = this.world;
    for (const branch of this.branches) {
      branch.busy = branch.isPrepared ? 1 : 0;
      if (branch.hasEndedWork && !branch.hasBeenAdvanced) this.joinLost(branch, visit);
      if (!branch.isPrepared) this.branches.delete(branch);
      else coverage.count('branch: prepared at a crash');
      if (branch.isPrepared && branch.claims.length > 0) coverage.count('branch: held messages at a crash');
    }
    const prepared = [...this.branches];
    const found = (xids: readonly string[]) => {
      const names = prepared.map(({ name }) => name);
      if (xids.toSorted().join() !== names.toSorted().join()) {
        broken('prepared', `the broker has recovered [${xids.join()}] rather than [${names.join()}]`);
      }
    };
    if (prepared.length === 0) return;
    visit.ask({ kind: 'listBranches', found }, () => {
      for (const branch of prepared) branch.busy--;
    });
  }

  /** Its work went with the crash, so whoever joins it must not be able to commit it. */
  private joinLost({ name: xid }: Undertaking, visit: Visit) {
    const onAnswer = (failure: Failure | null) => {
      if (failure === null) broken('atomicity', `${xid} has been committed without the work that a crash took`);
      this.world.coverage.count('branch: joined after a crash');
    };
    visit.ask({ kind: 'beginBranch', xid });
    visit.ask({ kind: 'advanceBranch', xid, step: 'commitAtOnce' }, onAnswer, [
      'transaction-rolled-back',
      'branch-unknown',
    ]);
  }

  private leave(branch: Undertaking, visit: Visit, hasEnded: boolean) {
    const membership = this.memberships.get(visit)?.get(branch);
    if (membership?.hasLeft !== false) return;
    membership.hasLeft = true;
    branch.isDoomed ||= !hasEnded;
    branch.busy--;
  }

  private advance(branch: Undertaking, visit: Visit) {
    const { world } = this;
    const step = this.nextStep(branch);
    const wasPrepared = branch.isPrepared;
    const wasDeserted = branch.mayFail;
    branch.busy++;
    branch.hasBeenAdvanced = true;
    branch.mayPrepare ||= step === 'prepare';
    branch.mayTake ||= step === 'commit' || step === 'commitAtOnce';
    branch.mayFail ||= step !== 'commit';
    let isEmpty = false;
    const onAnswer = (failure: Failure | null) => {
      branch.busy--;
      if (failure?.code === 'branch-in-doubt') return world.coverage.count('branch: in doubt');
      if (step === 'prepare' && failure === null && !isEmpty) {
        if (!branch.isPrepared) broken('durability', `${branch.name} was confirmed as prepared, and is not on disk`);
        return world.coverage.count('branch: prepared');
      }
      if (branch.isPrepared) broken('prepared', `${branch.name} has ended, and is still on disk`);
      // One that has nothing to keep ends with its prepare.
      const took = failure === null && step !== 'rollback';
      branch.mayTake ||= took;
      world.coverage.count(`branch: ${took ? (wasPrepared ? 'committed' : 'committed at once') : 'rolled back'}`);
      this.branches.delete(branch);
      branch.conclude(world, took, failure?.reason ?? `its ${step} was confirmed`);
    };
    const refusals = wasPrepared
      ? (['branch-in-doubt'] as const)
      : (['transaction-rolled-back', 'branch-unknown'] as const);
    if (wasDeserted && !wasPrepared) world.coverage.count('branch: deserted');
    visit.ask({ kind: 'advanceBranch', xid: branch.name, step, wasEmpty: () => (isEmpty = true) }, onAnswer, refusals);
  }

  private nextStep({ isPrepared, mayTake, mayFail, isDoomed }: Undertaking): BranchStep {
    const { chance } = this.world;
    if (isDoomed) return 'rollback';
    if (!isPrepared) return chance.pick(['prepare', 'prepare', 'prepare', 'prepare', 'commitAtOnce', 'rollback']);
    // A decision stands, however often it has to be told.
    if (mayTake || mayFail) return mayTake ? 'commit' : 'rollback';
    return chance.oneIn(3) ? 'rollback' : 'commit';
  }
}
