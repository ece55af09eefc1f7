import type { Failure } from '../../model/errors.js';
import { MemoryStore } from '../../storage/memory-store.js';
import { Chance } from './chance.js';
import { Operator } from './clients/operator.js';
import type { Reader } from './clients/reader.js';
import { Manager } from './clients/transactions.js';
import { User } from './clients/user.js';
import type { Visit } from './clients/visit.js';
import type { Coverage } from './coverage.js';
import { Machine } from './machine.js';
import { Audit } from './model/audit.js';
import { Model } from './model/model.js';
import type { Subscription } from './model/records.js';
import { broken } from './model/violation.js';
import { LATE_QUEUE, VIRTUAL_TOPIC, type Place } from './names.js';
import { Plan } from './plan.js';
import type { Setting } from './setting.js';

const START_OF_TIME = 1_000_000;

/** Everything in one run: the broker with its disk, its users, and the model that watches both. */
export class World implements Setting {
  readonly chance: Chance;
  readonly plan: Plan;
  readonly store = new MemoryStore();
  readonly model: Model;
  readonly audit: Audit;
  readonly manager = new Manager(this);
  readonly operator = new Operator(this);
  readonly users: User[] = [];
  machine: Machine;
  /** These three have all that there have been since the broker started. */
  readonly visits = new Set<Visit>();
  readers: Reader[] = [];
  readonly groupOwners = new Map<string, Reader>();
  /** Rises with each delivery. */
  progress = 0;
  /** The broker may be waiting to try the store again. */
  isMending = false;
  private runs = 0;
  private late: Subscription | null = null;

  constructor(
    seed: number,
    readonly coverage: Coverage,
    readonly trace: Setting['trace'],
  ) {
    this.chance = new Chance(seed);
    this.plan = new Plan(this.chance);
    this.model = new Model(this, () => this.machine.clock.time);
    this.audit = new Audit(this.model, this.store);
    this.machine = this.newMachine(START_OF_TIME);
  }

  async start() {
    const { plan, chance } = this;
    await this.machine.start();
    for (let number = 1; number <= plan.users; number++) {
      this.addUser(`user${number}`, plan.uses.failover && !chance.oneIn(4));
    }
  }

  addUser(clientId: string, failsOver: boolean) {
    const user = new User(this, clientId, failsOver);
    this.users.push(user);
    return user;
  }

  /** A commit that is under way reaches the disk whole or not at all, and nobody hears of it. */
  async crash() {
    const { machine, chance, coverage, model } = this;
    const isSynced = machine.disk.isSyncing && chance.oneIn(3);
    this.trace?.('CRASH');
    coverage.count('fault: crash');
    if (machine.disk.isSyncing) coverage.count(`fault: crash ${isSynced ? 'after' : 'before'} a sync`);
    if (isSynced) await machine.disk.syncUnheard(() => this.audit.run());
    for (const user of this.users) user.brokerCrashed();
    for (const visit of this.visits) visit.end();
    this.operator.allHaveEnded();
    model.crashed(this.audit.census.depths(), (open) => this.users.some(({ work }) => work.willReplay(open)));
    this.visits.clear();
    this.readers = [];
    this.groupOwners.clear();
    this.isMending = false;
    model.restedAt = model.tick();

    this.machine = this.newMachine(machine.clock.time + chance.pick([0, 0, 100]));
    await this.machine.start();
    const user = chance.pick(this.users);
    user.comeBack();
    this.manager.recover(user.visit);
  }

  setStoreBroken(isBroken: boolean) {
    const { disk } = this.machine;
    this.trace?.(isBroken ? 'THE STORE FAILS' : 'THE STORE WORKS');
    disk.failsWrites = isBroken;
    disk.failsReads = isBroken && this.chance.oneIn(2);
    if (isBroken) this.isMending = this.model.hasStoreFailed = true;
  }

  pass(milliseconds: number) {
    this.machine.clock.time += milliseconds;
    this.trace?.(`the time is ${this.machine.clock.time}`);
  }

  /** A refusal needs a cause. */
  expect({ code, reason }: Failure, possible: readonly Failure['code'][]) {
    const { uses } = this.plan;
    const causes: Partial<Record<Failure['code'], boolean>> = {
      'store-failed': this.model.hasStoreFailed,
      'branch-in-doubt': this.model.hasStoreFailed,
      'limit-reached': uses.limits || reason.includes("the broker's memory is full"),
      'destination-missing': uses.fleeting || uses.temporary,
      gone: uses.fleeting,
    };
    if (causes[code] === false || !possible.includes(code))
      broken('liveness', `a request was refused without cause: ${reason}`);
  }

  /** Whether any consumer has had to do with this place since that moment. */
  wasRead(place: Place, since: number, except?: Reader) {
    return this.readers.some((reader) => reader !== except && reader.leftAt > since && reader.consumes(place));
  }

  /** To be called when a consumer is about to make that queue. */
  lateQueue() {
    if (this.late) return this.late;
    this.late = {
      pattern: VIRTUAL_TOPIC,
      homeFor: () => LATE_QUEUE,
      wantsRed: false,
      deafTo: null,
      confirmedAt: Infinity,
    };
    this.model.subscribe(this.late);
    return this.late;
  }

  private newMachine(now: number) {
    return new Machine(this, this.store, now, ++this.runs, () => this.audit.run());
  }
}
