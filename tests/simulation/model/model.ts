import type { Message } from '../../../model/message/message.js';
import {
  subscriptionQueue,
  homeOf,
  isDeadLetterQueue,
  isTopic,
  matches,
  REDELIVERY_JOB,
  SCHEDULER,
  moveTargetOf,
  type MessageLocation,
} from '../destinations.js';
import type { RunContext } from '../run-context.js';
import {
  MessageCopy,
  SentMessage,
  ExpectedCounters,
  type BulkOperation,
  type AckRecord,
  type Delivery,
  type SendSpec,
  type Subscription,
  type Transaction,
  type AckOutcome,
} from './records.js';
import { violated } from './violation.js';

/** Tracks where every message may be, from the clients' requests, the broker's answers and the store's contents. */
export class Model {
  readonly sends: SentMessage[] = [];
  readonly copies: MessageCopy[] = [];
  readonly transactions = new Set<Transaction>();
  readonly subscriptions = new Set<Subscription>();
  readonly bulkOperations: BulkOperation[] = [];
  /** The last moment, and clock time, at which the broker was quiescent. */
  quiescedAt = 0;
  quiescenceTime = 0;
  startedAt = 0;
  /** Whether the store has failed since the broker last started. */
  hasStoreFailed = false;
  /** A dead letter has been poisoned again since the broker was last quiescent. */
  hasRequeued = false;
  private moment = 0;
  private readonly byNumber = new Map<number, SentMessage>();
  private readonly countersByLocation = new Map<MessageLocation, ExpectedCounters>();

  constructor(
    readonly context: RunContext,
    readonly now: () => number,
  ) {}

  tick() {
    return ++this.moment;
  }

  counters(location: MessageLocation) {
    const counters = this.countersByLocation.get(location) ?? new ExpectedCounters();
    this.countersByLocation.set(location, counters);
    return counters;
  }

  send(spec: SendSpec) {
    const sent = new SentMessage(spec, this.tick(), this.now());
    this.byNumber.set(spec.number, sent);
    spec.transaction?.sends.push(sent);
    this.record(sent);
    return sent;
  }

  record(sent: SentMessage) {
    this.sends.push(sent);
    if (sent.isJob) return this.addCopy(sent, SCHEDULER, true);
    for (const target of sent.spec.targets) if (!isTopic(target)) this.addCopy(sent, target, true);
    this.offerToAll(sent);
  }

  /** Subscriptions created since the first attempt may receive the resend. */
  resend(sent: SentMessage) {
    sent.wasResent = true;
    this.offerToAll(sent);
  }

  subscribe(subscription: Subscription) {
    this.subscriptions.add(subscription);
    for (const sent of this.sends) {
      // A send that only one target refused still reaches its other targets at the commit.
      const awaitsCommit = sent.transaction !== null && sent.transaction.committed === undefined;
      if (sent.state === 'pending' || sent.wasResent || awaitsCommit) this.offer(sent, subscription);
    }
  }

  /** The client has been told that the send succeeded. */
  accept(sent: SentMessage) {
    this.checkStored(sent, 'durability', 'its send was confirmed');
    for (const copy of sent.copies.values()) {
      const needsDeadLetter = copy.isRequired && copy.isPersistent && !copy.wasStored && copy.home.startsWith('queue');
      if (needsDeadLetter && this.getsDeadLetter(copy, 'expired') && !this.hasStoreFailed && !this.mayBeDeleted(copy)) {
        violated('durability', `${copy.name} arrived expired, and was confirmed without a dead letter`);
      }
    }
    sent.state = 'accepted';
    sent.acceptedAt = Math.min(sent.acceptedAt, this.tick());
  }

  refuse(sent: SentMessage) {
    if (sent.state === 'accepted') return;
    const isWhole = sent.isJob || sent.spec.targets.length === 1;
    sent.state = isWhole && !sent.wasResent ? 'refused' : 'doubtful';
    const seen = [...sent.copies.values()].find((copy) => copy.hasEntered);
    if (seen && sent.state === 'refused') violated('no-invention', `${seen.name} exists, yet its send was refused`);
  }

  /** Returns the send that produced this message, and checks that the message is intact. */
  identify({ envelope }: Message, isJob = false) {
    const body = Buffer.from(envelope.body?.subarray(0, 4) ?? []);
    const original = body.length === 4 ? this.byNumber.get(body.readUInt32LE()) : undefined;
    const id = `${envelope.producerId}:${envelope.sequence}`;
    if (original === undefined) return violated('no-invention', `${id} was never sent`);
    const { number, bodyBytes, priority } = original.spec;
    const isIntact = envelope.body?.length === bodyBytes && envelope.body.at(-1) === number % 256;
    if (!isIntact || envelope.priority !== priority) violated('no-invention', `${original.name} has been altered`);
    const candidates = original.isJob && !isJob ? original.firings : [original];
    const sent = candidates.find((known) => known.id === id) ?? candidates.findLast((known) => known.id === null);
    if (sent === undefined) return violated('no-invention', `${original.name} appeared as ${id} without a firing`);
    sent.id = id;
    return sent;
  }

  /** Returns the model's copy of a message found in `location`. For a dead letter, `origin` is where it failed. */
  find(message: Message, location: MessageLocation) {
    const sent = this.identify(message);
    const origin = isDeadLetterQueue(location) ? originOf(message) : location;
    if (isTopic(origin)) return { sent, copy: null, origin };
    const copy = sent.copies.get(homeOf(origin));
    return { sent, copy: copy ?? violated('no-invention', `${sent.name} was never meant for ${origin}`), origin };
  }

  /** Records that a copy of this send has been observed in the broker. */
  appeared(sent: SentMessage, evidence: string) {
    if (sent.state === 'refused') violated('no-invention', `the send of ${sent.name} was refused, yet ${evidence}`);
    if (sent.transaction) this.recordOutcome(sent.transaction, true, evidence);
  }

  /** Records where a copy that was not on disk has been seen. An operator may have moved it unobserved. */
  locate(copy: MessageCopy, location: MessageLocation) {
    if (copy.isGone) violated('no-return', `${copy.name} had gone, and has come back`);
    if (this.mayBeAffectedBy(copy, 'move')) {
      copy.mustBeMarkedRedelivered = false;
      copy.moves++;
    } else if (location !== copy.location) {
      violated('no-invention', `${copy.name} has got to ${location} by itself`);
    }
    copy.location = location;
    copy.locatedAt = this.tick();
  }

  move(copy: MessageCopy, to: MessageLocation) {
    if (!isDeadLetterQueue(copy.location) && copy.location !== REDELIVERY_JOB) copy.cameFrom = copy.location;
    if (to === REDELIVERY_JOB) copy.failedIn = copy.location;
    copy.location = to;
    copy.locatedAt = copy.lastChangedAt = this.tick();
    copy.moves++;
    copy.holder = copy.ack = null;
    copy.mustBeMarkedRedelivered = false;
    if (!isDeadLetterQueue(to)) return;
    copy.isPersistent = true;
    copy.expiresAt = Infinity;
  }

  recordAck(delivery: Delivery, verdict: AckOutcome, transaction: Transaction | null) {
    const { copy, location } = delivery;
    const ack: AckRecord = { delivery, verdict, transaction, moves: copy?.moves ?? 0 };
    if (copy) copy.ack = ack;
    if (transaction) transaction.acks.push(ack);
    else if (location !== null && verdict === 'consumed') this.counters(location).dequeued++;
    else if (location !== null && verdict === 'poisoned') this.counters(location).poisoned++;
    return ack;
  }

  /** Checks that an acknowledgement which the broker has confirmed did take effect. */
  checkSettled(
    { delivery: { copy }, verdict, moves }: AckRecord,
    guarantee: 'no-return' | 'atomicity',
    evidence: string,
  ) {
    if (copy === null || copy.moves > moves || this.mayBeDeleted(copy)) return;
    if (copy.isStored) violated(guarantee, `${evidence}, yet ${copy.name} is still on disk`);
    if (verdict === 'expired' && this.sharesDeadLetter(copy)) return;
    if (!copy.isGone && verdict !== 'consumed' && this.getsDeadLetter(copy, verdict)) {
      violated('durability', `${evidence}, yet ${copy.name} has no dead letter`);
    }
  }

  recordOutcome(transaction: Transaction, committed: boolean, evidence: string) {
    const { name } = transaction;
    if (transaction.committed === committed) return;
    if (transaction.committed !== undefined) violated('atomicity', `${name}: ${transaction.evidence}, yet ${evidence}`);
    if (committed && !transaction.mayCommit)
      violated('no-invention', `${name} has not been committed, yet ${evidence}`);
    if (!committed && !transaction.mayFail) {
      violated(transaction.isPrepared ? 'prepared' : 'dispatch', `${name} has not been rolled back, yet ${evidence}`);
    }
    Object.assign(transaction, { committed, evidence });
    for (const { delivery } of transaction.acks)
      if (committed && delivery.location) this.counters(delivery.location).dequeued++;
  }

  /** Undoes the sends and acknowledgements of a transaction that failed. */
  undo({ acks, sends }: Transaction) {
    for (const sent of sends) sent.state = 'refused';
    for (const ack of acks) {
      const { copy } = ack.delivery;
      if (copy?.ack !== ack) continue;
      copy.ack = null;
      copy.lastChangedAt = this.tick();
    }
  }

  /** Once any effect of a transaction is visible, the whole transaction must be on disk. */
  checkAtomic(transaction: Transaction) {
    const evidence = `${transaction.name} took effect, as ${transaction.evidence}`;
    for (const sent of transaction.sends) if (sent.isAdmitted) this.checkStored(sent, 'atomicity', evidence);
    for (const ack of transaction.acks) this.checkSettled(ack, 'atomicity', evidence);
  }

  checkStored(sent: SentMessage, guarantee: 'durability' | 'atomicity', evidence: string) {
    for (const copy of sent.copies.values()) {
      if (!copy.isRequired || !copy.isPersistent || copy.wasStored) continue;
      if (!this.hasExpired(copy) && !this.mayBeDeleted(copy)) {
        violated(guarantee, `${evidence}, yet ${copy.name} is not on disk`);
      }
    }
  }

  hasExpired(copy: MessageCopy) {
    return copy.expiresAt < this.now();
  }

  getsDeadLetter(copy: MessageCopy, verdict: AckOutcome) {
    const { strategy, keepsExpired, keepsTransient } = this.context.plan.deadLetters;
    if (strategy === 'discarding' || (isDeadLetterQueue(copy.location) && verdict !== 'poisoned')) return false;
    return (copy.isPersistent || keepsTransient) && (verdict !== 'expired' || keepsExpired);
  }

  /** Whether the copy belongs to a durable subscription, and the topic message's single dead letter has been stored. */
  sharesDeadLetter({ sent, location }: MessageCopy) {
    return [...sent.deadLetteredAt.keys()].some((topic) => location.endsWith(subscriptionQueue('', topic)));
  }

  /** Whether a bulk operation with this action may have taken the copy since it was last seen. */
  mayBeAffectedBy(copy: MessageCopy, action: BulkOperation['action']) {
    return this.bulkOperations.some(
      (bulkOperation) =>
        bulkOperation.action === action &&
        bulkOperation.endedAt > copy.locatedAt &&
        bulkOperation.selects(copy) &&
        // A copy that is not on disk may have been moved unobserved.
        (copy.isStored
          ? bulkOperation.concerns(copy.location)
          : bulkOperation.concerns(copy.home) || bulkOperation.concerns(moveTargetOf(copy.home))),
    );
  }

  mayBeDeleted(copy: MessageCopy) {
    return !isDeadLetterQueue(copy.location) && this.mayLoseHome(copy);
  }

  mayLoseHome({ home, locatedAt }: MessageCopy) {
    return this.bulkOperations.some(
      (bulkOperation) =>
        bulkOperation.action === 'delete' && bulkOperation.endedAt > locatedAt && bulkOperation.concerns(home),
    );
  }

  /** Whether the copy has reached its location, and only a consumer can have removed it since. */
  isSurelyThere(copy: MessageCopy) {
    if (copy.isGone || copy.isAcknowledged || this.hasExpired(copy) || this.mayBeDeleted(copy)) return false;
    if (!(copy.isPersistent ? copy.isStored : copy.hasEntered)) return false;
    return !(['purge', 'move', 'retry'] as const).some((action) => this.mayBeAffectedBy(copy, action));
  }

  /** Whether the copy has waited in its queue since `moment`, unless it has been dispatched to a consumer. */
  hasWaitedSince(copy: MessageCopy, moment: number) {
    if (copy.ack !== null || copy.holder?.isClosing === false || !this.isSurelyThere(copy)) return false;
    if (copy.lastChangedAt === 0 && !copy.sent.isFiring && copy.sent.acceptedAt < moment) return true;
    const enteredAt = copy.isStored || copy.wasDelivered ? copy.locatedAt : copy.sent.acceptedAt;
    return this.quiescedAt < moment && Math.max(enteredAt, copy.lastChangedAt) < this.quiescedAt;
  }

  /** Drops the state that was only in memory. `depths` has the number of stored messages in each location. */
  crashed(depths: ReadonlyMap<MessageLocation, number>, isReplayed: (transaction: Transaction) => boolean) {
    for (const transaction of this.transactions) {
      transaction.acks = transaction.acks.filter(({ delivery }) => delivery.isStored);
      if (transaction.committed === undefined && !transaction.isPrepared && !isReplayed(transaction)) {
        transaction.mayFail = true;
        this.recordOutcome(transaction, false, 'the broker crashed');
      }
      if (transaction.committed === false) this.undo(transaction);
      if (transaction.committed !== undefined) this.transactions.delete(transaction);
    }
    this.countersByLocation.clear();
    const persistsRedelivered = this.context.plan.uses.markedDeliveries && !this.hasStoreFailed;
    for (const copy of this.copies) {
      if (!copy.isPersistent && !copy.isStored) copy.isGone = true;
      if (copy.ack?.transaction?.isPrepared !== true && copy.isStored) copy.ack = null;
      copy.mustBeMarkedRedelivered = persistsRedelivered && copy.holder !== null;
      copy.holder = null;
      if (!copy.isGone && copy.expiresAt < Infinity) this.counters(copy.home).expirable++;
    }
    for (const [location, depth] of depths) this.counters(location).depthAtStart = depth;
    this.hasStoreFailed = false;
    this.startedAt = this.tick();
  }

  private offerToAll(sent: SentMessage) {
    for (const subscription of this.subscriptions) this.offer(sent, subscription);
  }

  private offer(sent: SentMessage, { pattern, homeFor, wantsRed, noLocalClientId, confirmedAt }: Subscription) {
    const { targets, isRed, clientId } = sent.spec;
    // A job has no sender any more when it fires.
    const isOwn = clientId === noLocalClientId;
    if (sent.isJob || (wantsRed && !isRed) || (isOwn && !sent.isFiring)) return;
    const topics = targets.filter((target) => matches(pattern, target));
    for (const topic of topics) this.addCopy(sent, homeFor(topic), confirmedAt < sent.sentAt && !isOwn);
  }

  private addCopy(sent: SentMessage, home: MessageLocation, isRequired: boolean) {
    if (sent.copies.has(home)) return;
    const copy = new MessageCopy(sent, home, isRequired, sent.isJob || sent.spec.persistent);
    sent.copies.set(home, copy);
    this.copies.push(copy);
    if (copy.expiresAt < Infinity) this.counters(home).expirable++;
  }
}

function originOf({ envelope, properties }: Message): MessageLocation {
  const origin = envelope.headers.originalDestination ?? violated('no-invention', 'a dead letter has no origin');
  const subscription = properties.get('dlqDurableSubscription');
  return subscription?.type === 'string' ? subscriptionQueue(subscription.value, origin) : origin;
}
