import type { ConsumerOptions, LastSeen } from '../../../actors/client.js';
import type { Destination } from '../../../model/destination.js';
import type { Failure } from '../../../model/errors.js';
import type { Delivery, Subscription, Transaction, Verdict } from '../model/records.js';
import { broken } from '../model/violation.js';
import {
  FLEETING,
  holding,
  isTopic,
  LATE_QUEUE,
  RED,
  SHARED_LETTERS,
  sidingOf,
  STANDING_QUEUE,
  VIRTUAL_TOPIC,
} from '../names.js';
import type { World } from '../world.js';
import { Reader } from './reader.js';
import type { User } from './user.js';
import { deletionOf } from './visit.js';

/** A dead letter that fails again comes back, so at some point it has to be consumed. */
const MAX_MOVES = 4;

const MAX_READERS = 4;

interface Durable extends Subscription {
  readonly name: string;
  isDoomed: boolean;
}

/** A user's consumers and durable subscriptions. */
export class Consuming {
  private durables: Durable[] = [];

  constructor(
    private readonly world: World,
    private readonly user: User,
  ) {}

  subscribe() {
    const { chance, plan } = this.world;
    const { uses } = plan;
    if (this.user.visit.readers.length >= MAX_READERS) return;
    const prefetch = uses.pulls && chance.oneIn(4) ? 0 : chance.pick([1, 2, 5, 50]);
    const selector = uses.selectors && chance.oneIn(3) ? RED : null;
    if (uses.browsers && chance.oneIn(6)) {
      return this.open([chance.pick(plan.queues)], { browser: true, prefetch: prefetch || 1, selector });
    }
    const autoAcknowledge = uses.autoAcknowledge && prefetch > 0 && chance.oneIn(4);
    if (uses.durables && chance.oneIn(3)) return this.openDurable(this.chooseDurable(), { prefetch, autoAcknowledge });
    const destinations = this.chooseDestinations();
    this.open(destinations, {
      prefetch,
      selector,
      autoAcknowledge,
      exclusive: uses.exclusive && chance.oneIn(4),
      priority: uses.exclusive ? chance.pick([0, 0, 5]) : 0,
      noLocal: destinations.every(isTopic) && chance.oneIn(6),
    });
  }

  /** What an application does with one of its consumers. */
  read() {
    const { chance, plan, model } = this.world;
    const { visit, work } = this.user;
    const busy = visit.readers.filter(({ inHand, options }) => inHand.length > 0 || options.prefetch === 0);
    if (busy.length === 0) return;
    const reader = chance.pick(busy);
    const { inHand, options } = reader;
    if (options.prefetch === 0) this.pull(reader, chance.pick([-1, 0, 20]));
    if (inHand.length === 0 || options.autoAcknowledge) return;
    const roll = chance.below(10);
    if (roll < 6) {
      const transaction = !options.browser && chance.oneIn(2) ? work.current() : null;
      return this.acknowledge(reader, 1 + chance.below(4), transaction);
    }
    if (roll === 9) {
      reader.extension += 2;
      return visit.tell({ kind: 'widen', consumer: reader, count: 2 });
    }
    const taken = inHand.splice(chance.below(inHand.length), 1);
    const copy = taken[0]?.copy;
    const mayPoison = (plan.uses.poison || plan.uses.retries) && copy && copy.moves < MAX_MOVES;
    const verdict = copy && model.hasExpired(copy) ? 'expired' : mayPoison && roll > 6 ? 'poisoned' : 'consumed';
    this.settle(reader, taken, verdict, null);
  }

  /** Acknowledges the oldest `count` messages that the reader has in hand. */
  acknowledge(reader: Reader, count: number, transaction: Transaction | null) {
    // A transaction that fails gives its messages back, and a range could then cover them unawares.
    const ranges =
      reader.held === 0 ? [reader.inHand.splice(0, count)] : reader.inHand.splice(0, count).map((one) => [one]);
    for (const range of ranges) this.settle(reader, range, 'consumed', transaction);
  }

  pull(reader: Reader, timeout: number) {
    if (reader.pull !== 'none') return;
    reader.pull = timeout === 0 ? 'patient' : 'brief';
    reader.visit.tell({ kind: 'pull', consumer: reader, timeout });
  }

  removeOne() {
    const { readers } = this.user.visit;
    if (readers.length > 0) this.remove(this.world.chance.pick(readers));
  }

  remove(reader: Reader) {
    const { chance, model } = this.world;
    const { visit } = reader;
    const lastSeen: LastSeen = chance.pick(['none', 'unknown', reader.inHand[0]?.dispatch ?? 'none']);
    visit.readers = visit.readers.filter((other) => other !== reader);
    reader.leave(lastSeen, true);
    visit.askCovering({ kind: 'removeConsumer', consumer: reader, lastSeen }, [reader], () => {
      reader.leftAt = Math.min(reader.leftAt, model.tick());
    });
  }

  unsubscribe() {
    const { world, user } = this;
    const [durable] = this.durables;
    if (durable === undefined) return;
    for (const reader of user.visit.readers) if (reader.options.durableName === durable.name) this.remove(reader);
    const key = `${user.clientId}:${durable.name}`;
    if (!durable.isDoomed) world.model.chores.push(deletionOf((place) => place.startsWith(holding(key, ''))));
    durable.isDoomed = true;
    const onAnswer = (failure: Failure | null) => {
      if (failure?.code === 'store-failed') return;
      if (world.audit.census.subscriptions.includes(key)) broken('no-return', `${key} is on disk after its deletion`);
      world.coverage.count('subscription: deleted');
      world.model.subscriptions.delete(durable);
      this.durables = this.durables.filter((other) => other !== durable);
    };
    user.visit.ask({ kind: 'deleteSubscription', name: durable.name }, onAnswer, ['subscription-missing']);
  }

  /** Leaves each of its subscriptions with a consumer, or deleted. */
  resumeAll(prefetch: number) {
    if (this.durables[0]?.isDoomed) this.unsubscribe();
    for (const durable of this.durables) this.openDurable(durable, { prefetch });
  }

  open(destinations: Destination[], chosen: Partial<ConsumerOptions> & { prefetch: number }, opened?: () => void) {
    const { world } = this;
    const { visit } = this.user;
    const reader = new Reader(visit, {
      id: `${visit.connectionId}:reader:${world.model.tick()}`,
      destinations,
      selector: null,
      maximumPendingMessageLimit: 0,
      durableName: null,
      browser: false,
      noLocal: false,
      exclusive: false,
      retroactive: false,
      priority: 0,
      autoAcknowledge: false,
      acknowledgesIndividually: false,
      clientRedelivers: world.chance.oneIn(2),
      ...chosen,
    });
    visit.readers.push(reader);
    world.readers.push(reader);
    const lateQueue = destinations.includes(LATE_QUEUE) ? world.lateQueue() : null;
    const onAnswer = (failure: Failure | null) => {
      if (failure) {
        reader.leave('none', false);
        reader.leftAt = world.model.tick();
        visit.readers = visit.readers.filter((other) => other !== reader);
        return;
      }
      reader.openedAt = world.model.tick();
      if (lateQueue) lateQueue.confirmedAt = Math.min(lateQueue.confirmedAt, reader.openedAt);
      opened?.();
    };
    const refusals = ['gone', 'destination-missing'] as const;
    visit.ask({ kind: 'addConsumer', consumer: reader, options: reader.options }, onAnswer, refusals);
  }

  private chooseDestinations(): Destination[] {
    const { chance, plan } = this.world;
    const { uses, queues, topics } = plan;
    const queue = chance.pick(queues);
    const choices: Destination[][] = [[queue], [queue], [queue]];
    if (uses.topics) choices.push([chance.pick(topics)], [uses.wildcards ? 'topic://T.*' : chance.pick(topics)]);
    if (uses.wildcards) choices.push([chance.pick(['queue://Q.*', 'queue://Q.>'])]);
    if (uses.composites) choices.push([...queues, chance.pick(topics)]);
    if (uses.virtual) choices.push([chance.pick([STANDING_QUEUE, LATE_QUEUE, VIRTUAL_TOPIC])]);
    if (uses.fleeting) choices.push([chance.pick([...FLEETING, 'queue://X.*'])]);
    if (uses.operator) choices.push([sidingOf(queue)]);
    if (uses.poison || uses.expiry)
      choices.push([plan.letters.strategy === 'shared' ? SHARED_LETTERS : 'queue://DLQ.>']);
    const { temporaryQueue } = this.user.visit;
    if (temporaryQueue) choices.push([temporaryQueue]);
    return chance.pick(choices);
  }

  private chooseDurable() {
    const { chance, plan, model } = this.world;
    if (this.durables.length > chance.below(2)) return chance.pick(this.durables);
    const { clientId } = this.user;
    const name = `d${model.tick()}`;
    const durable: Durable = {
      name,
      pattern: plan.uses.wildcards && chance.oneIn(2) ? 'topic://T.*' : chance.pick(plan.topics),
      homeFor: (topic) => holding(`${clientId}:${name}`, topic),
      wantsRed: plan.uses.selectors && chance.oneIn(3),
      deafTo: chance.oneIn(8) ? clientId : null,
      confirmedAt: Infinity,
      isDoomed: false,
    };
    this.durables.push(durable);
    model.subscribe(durable);
    return durable;
  }

  private openDurable(durable: Durable, chosen: Partial<ConsumerOptions> & { prefetch: number }) {
    const { name, pattern, wantsRed, deafTo } = durable;
    const { model, audit } = this.world;
    if (durable.isDoomed || this.user.visit.readers.some(({ options }) => options.durableName === name)) return;
    const options = { ...chosen, durableName: name, selector: wantsRed ? RED : null, noLocal: deafTo !== null };
    this.open([pattern], options, () => {
      const key = `${this.user.clientId}:${name}`;
      if (!audit.census.subscriptions.includes(key)) broken('durability', `${key} was confirmed, and is not on disk`);
      durable.confirmedAt = Math.min(durable.confirmedAt, model.tick());
    });
  }

  private settle(reader: Reader, taken: readonly Delivery[], verdict: Verdict, transaction: Transaction | null) {
    const { model, chance, coverage } = this.world;
    const { visit } = reader;
    const last = taken.at(-1);
    if (last === undefined) return;
    const claims = taken.map((delivery) => model.claim(delivery, verdict, transaction));
    coverage.count(`acknowledgement: ${transaction ? 'in a transaction' : verdict}`);
    const command = {
      kind: 'acknowledge',
      consumer: reader,
      verdict,
      first: taken.length === 1 ? 'only' : 'oldest',
      last: { by: 'dispatch', dispatch: last.dispatch },
      count: taken.length,
      cause: null,
      transaction: transaction?.name ?? null,
    } as const;
    if (transaction) this.user.work.noteAcknowledgement(reader, taken);
    else reader.unconfirmed.push(...claims);
    if (transaction || !chance.oneIn(3)) visit.tell(command);
    else visit.askCovering(command, visit.readers);
  }
}
