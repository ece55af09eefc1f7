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

/** Where every message may be, going by what clients have asked and heard, and by what is on the disk. */
export class Model {
  readonly sends: SentMessage[] = [];
  readonly copies: MessageCopy[] = [];
  readonly transactions = new Set<Transaction>();
  readonly subscriptions = new Set<Subscription>();
  readonly bulkOperations: BulkOperation[] = [];
  /** The last moment and time at which nothing was on its way anywhere. */
  restedAt = 0;
  restTime = 0;
  startedAt = 0;
  /** Since the start. */
  hasStoreFailed = false;
  /** A dead letter has failed again since the broker last rested. */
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

  counters(place: MessageLocation) {
    const counters = this.countersByLocation.get(place) ?? new ExpectedCounters();
    this.countersByLocation.set(place, counters);
    return counters;
  }

  send(draft: SendSpec) {
    const sent = new SentMessage(draft, this.tick(), this.now());
    this.byNumber.set(draft.number, sent);
    draft.transaction?.sends.push(sent);
    this.record(sent);
    return sent;
  }

  record(sent: SentMessage) {
    this.sends.push(sent);
    if (sent.isJob) return this.addCopy(sent, SCHEDULER, true);
    for (const target of sent.draft.targets) if (!isTopic(target)) this.addCopy(sent, target, true);
    this.offerToAll(sent);
  }

  /** Subscriptions that have come since may get it this time. */
  resend(sent: SentMessage) {
    sent.wasResent = true;
    this.offerToAll(sent);
  }

  subscribe(subscription: Subscription) {
    this.subscriptions.add(subscription);
    for (const sent of this.sends) {
      // Where only one of its targets has refused it, a send still reaches the others at its commit.
      const awaitsCommit = sent.transaction !== null && sent.transaction.took === undefined;
      if (sent.state === 'pending' || sent.wasResent || awaitsCommit) this.offer(sent, subscription);
    }
  }

  /** The client has been told that the send succeeded. */
  accept(sent: SentMessage) {
    this.checkStored(sent, 'durability', 'its send was confirmed');
    for (const copy of sent.copies.values()) {
      const isOwedLetter = copy.isRequired && copy.isPersistent && !copy.wasStored && copy.home.startsWith('queue');
      if (isOwedLetter && this.getsDeadLetter(copy, 'expired') && !this.hasStoreFailed && !this.mayBeDeleted(copy)) {
        violated('durability', `${copy.name} arrived expired, and was confirmed without a dead letter`);
      }
    }
    sent.state = 'accepted';
    sent.acceptedAt = Math.min(sent.acceptedAt, this.tick());
  }

  refuse(sent: SentMessage) {
    if (sent.state === 'accepted') return;
    const isWhole = sent.isJob || sent.draft.targets.length === 1;
    sent.state = isWhole && !sent.wasResent ? 'refused' : 'doubtful';
    const seen = [...sent.copies.values()].find((copy) => copy.hasEntered);
    if (seen && sent.state === 'refused') violated('no-invention', `${seen.name} exists, yet its send was refused`);
  }

  /** The send that a message stems from. */
  identify({ envelope }: Message, isJob = false) {
    const body = Buffer.from(envelope.body?.subarray(0, 4) ?? []);
    const original = body.length === 4 ? this.byNumber.get(body.readUInt32LE()) : undefined;
    const id = `${envelope.producerId}:${envelope.sequence}`;
    if (original === undefined) return violated('no-invention', `${id} was never sent`);
    const { number, bodyBytes, priority } = original.draft;
    const isIntact = envelope.body?.length === bodyBytes && envelope.body.at(-1) === number % 256;
    if (!isIntact || envelope.priority !== priority) violated('no-invention', `${original.name} has been altered`);
    const candidates = original.isJob && !isJob ? original.firings : [original];
    const sent = candidates.find((known) => known.id === id) ?? candidates.findLast((known) => known.id === null);
    if (sent === undefined) return violated('no-invention', `${original.name} appeared as ${id} without a firing`);
    sent.id = id;
    return sent;
  }

  /** The copy that a message in this place is, and for a dead letter where it died. */
  find(message: Message, place: MessageLocation) {
    const sent = this.identify(message);
    const origin = isDeadLetterQueue(place) ? originOf(message) : place;
    if (isTopic(origin)) return { sent, copy: null, origin };
    const copy = sent.copies.get(homeOf(origin));
    return { sent, copy: copy ?? violated('no-invention', `${sent.name} was never meant for ${origin}`), origin };
  }

  /** Something of this send has been seen in the broker. */
  appeared(sent: SentMessage, evidence: string) {
    if (sent.state === 'refused') violated('no-invention', `the send of ${sent.name} was refused, yet ${evidence}`);
    if (sent.transaction) this.recordOutcome(sent.transaction, true, evidence);
  }

  /** A copy that was not on disk has been seen here. An operator may have moved it unobserved. */
  locate(copy: MessageCopy, place: MessageLocation) {
    if (copy.isGone) violated('no-return', `${copy.name} had gone, and has come back`);
    if (this.mayBeAffectedBy(copy, 'move')) {
      copy.mustBeMarkedRedelivered = false;
      copy.moves++;
    } else if (place !== copy.place) {
      violated('no-invention', `${copy.name} has got to ${place} by itself`);
    }
    copy.place = place;
    copy.placedAt = this.tick();
  }

  move(copy: MessageCopy, to: MessageLocation) {
    if (!isDeadLetterQueue(copy.place) && copy.place !== REDELIVERY_JOB) copy.cameFrom = copy.place;
    if (to === REDELIVERY_JOB) copy.failedIn = copy.place;
    copy.place = to;
    copy.placedAt = copy.lastChangedAt = this.tick();
    copy.moves++;
    copy.holder = copy.claim = null;
    copy.mustBeMarkedRedelivered = false;
    if (!isDeadLetterQueue(to)) return;
    copy.isPersistent = true;
    copy.expiresAt = Infinity;
  }

  claim(delivery: Delivery, verdict: AckOutcome, transaction: Transaction | null) {
    const { copy, place } = delivery;
    const claim: AckRecord = { delivery, verdict, transaction, moves: copy?.moves ?? 0 };
    if (copy) copy.claim = claim;
    if (transaction) transaction.claims.push(claim);
    else if (place !== null && verdict === 'consumed') this.counters(place).dequeued++;
    else if (place !== null && verdict === 'poisoned') this.counters(place).poisoned++;
    return claim;
  }

  /** The acknowledgement is said to have taken effect. */
  checkSettled(
    { delivery: { copy }, verdict, moves }: AckRecord,
    promised: 'no-return' | 'atomicity',
    evidence: string,
  ) {
    if (copy === null || copy.moves > moves || this.mayBeDeleted(copy)) return;
    if (copy.isStored) violated(promised, `${evidence}, yet ${copy.name} is still on disk`);
    if (verdict === 'expired' && this.sharesLetter(copy)) return;
    if (!copy.isGone && verdict !== 'consumed' && this.getsDeadLetter(copy, verdict)) {
      violated('durability', `${evidence}, yet ${copy.name} has no dead letter`);
    }
  }

  recordOutcome(transaction: Transaction, took: boolean, evidence: string) {
    const { name } = transaction;
    if (transaction.took === took) return;
    if (transaction.took !== undefined) violated('atomicity', `${name}: ${transaction.evidence}, yet ${evidence}`);
    if (took && !transaction.mayTake) violated('no-invention', `${name} has not been committed, yet ${evidence}`);
    if (!took && !transaction.mayFail) {
      violated(transaction.isPrepared ? 'prepared' : 'dispatch', `${name} has not been rolled back, yet ${evidence}`);
    }
    Object.assign(transaction, { took, evidence });
    for (const { delivery } of transaction.claims) if (took && delivery.place) this.counters(delivery.place).dequeued++;
  }

  /** A transaction that failed has let go of everything. */
  undo({ claims, sends }: Transaction) {
    for (const sent of sends) sent.state = 'refused';
    for (const claim of claims) {
      const { copy } = claim.delivery;
      if (copy?.claim !== claim) continue;
      copy.claim = null;
      copy.lastChangedAt = this.tick();
    }
  }

  /** All of a transaction is on the disk as soon as any of it shows. */
  checkAtomic(transaction: Transaction) {
    const evidence = `${transaction.name} took effect, as ${transaction.evidence}`;
    for (const sent of transaction.sends) if (sent.isAdmitted) this.checkStored(sent, 'atomicity', evidence);
    for (const claim of transaction.claims) this.checkSettled(claim, 'atomicity', evidence);
  }

  checkStored(sent: SentMessage, promised: 'durability' | 'atomicity', evidence: string) {
    for (const copy of sent.copies.values()) {
      if (!copy.isRequired || !copy.isPersistent || copy.wasStored) continue;
      if (!this.hasExpired(copy) && !this.mayBeDeleted(copy)) {
        violated(promised, `${evidence}, yet ${copy.name} is not on disk`);
      }
    }
  }

  hasExpired(copy: MessageCopy) {
    return copy.expiresAt < this.now();
  }

  getsDeadLetter(copy: MessageCopy, verdict: AckOutcome) {
    const { strategy, keepsExpired, keepsTransient } = this.context.plan.deadLetters;
    if (strategy === 'discarding' || (isDeadLetterQueue(copy.place) && verdict !== 'poisoned')) return false;
    return (copy.isPersistent || keepsTransient) && (verdict !== 'expired' || keepsExpired);
  }

  /** Whether the copy is a durable subscription's, and the disk has had the one dead letter of its topic's message. */
  sharesLetter({ sent, place }: MessageCopy) {
    return [...sent.letteredAt.keys()].some((topic) => place.endsWith(subscriptionQueue('', topic)));
  }

  /** Whether such a chore may have got hold of the copy since it was last seen. */
  mayBeAffectedBy(copy: MessageCopy, action: BulkOperation['action']) {
    return this.bulkOperations.some(
      (bulkOperation) =>
        bulkOperation.action === action &&
        bulkOperation.endedAt > copy.placedAt &&
        bulkOperation.selects(copy) &&
        // What is not on disk may have been moved unobserved.
        (copy.isStored
          ? bulkOperation.concerns(copy.place)
          : bulkOperation.concerns(copy.home) || bulkOperation.concerns(moveTargetOf(copy.home))),
    );
  }

  mayBeDeleted(copy: MessageCopy) {
    return !isDeadLetterQueue(copy.place) && this.mayLoseHome(copy);
  }

  mayLoseHome({ home, placedAt }: MessageCopy) {
    return this.bulkOperations.some(
      (bulkOperation) =>
        bulkOperation.action === 'delete' && bulkOperation.endedAt > placedAt && bulkOperation.concerns(home),
    );
  }

  /** It has entered its place, and nothing but a consumer can have taken it since. */
  isSurelyThere(copy: MessageCopy) {
    if (copy.isGone || copy.isAcknowledged || this.hasExpired(copy) || this.mayBeDeleted(copy)) return false;
    if (!(copy.isPersistent ? copy.isStored : copy.hasEntered)) return false;
    return !(['purge', 'move', 'retry'] as const).some((action) => this.mayBeAffectedBy(copy, action));
  }

  /** Its queue has had it waiting from that moment on, unless a consumer has been sent it. */
  hasWaitedSince(copy: MessageCopy, moment: number) {
    if (copy.claim !== null || copy.holder?.isClosing === false || !this.isSurelyThere(copy)) return false;
    if (copy.lastChangedAt === 0 && !copy.sent.isFiring && copy.sent.acceptedAt < moment) return true;
    const enteredAt = copy.isStored || copy.wasDelivered ? copy.placedAt : copy.sent.acceptedAt;
    return this.restedAt < moment && Math.max(enteredAt, copy.lastChangedAt) < this.restedAt;
  }

  /** What was only in memory has gone. `depths` is what the disk has. */
  crashed(depths: ReadonlyMap<MessageLocation, number>, isReplayed: (transaction: Transaction) => boolean) {
    for (const transaction of this.transactions) {
      transaction.claims = transaction.claims.filter(({ delivery }) => delivery.isStored);
      if (transaction.took === undefined && !transaction.isPrepared && !isReplayed(transaction)) {
        transaction.mayFail = true;
        this.recordOutcome(transaction, false, 'the broker crashed');
      }
      if (transaction.took === false) this.undo(transaction);
      if (transaction.took !== undefined) this.transactions.delete(transaction);
    }
    this.countersByLocation.clear();
    const keepsMarks = this.context.plan.uses.markedDeliveries && !this.hasStoreFailed;
    for (const copy of this.copies) {
      if (!copy.isPersistent && !copy.isStored) copy.isGone = true;
      if (copy.claim?.transaction?.isPrepared !== true && copy.isStored) copy.claim = null;
      copy.mustBeMarkedRedelivered = keepsMarks && copy.holder !== null;
      copy.holder = null;
      if (!copy.isGone && copy.expiresAt < Infinity) this.counters(copy.home).expirable++;
    }
    for (const [place, depth] of depths) this.counters(place).depthAtStart = depth;
    this.hasStoreFailed = false;
    this.startedAt = this.tick();
  }

  private offerToAll(sent: SentMessage) {
    for (const subscription of this.subscriptions) this.offer(sent, subscription);
  }

  private offer(sent: SentMessage, { pattern, homeFor, wantsRed, noLocalClientId: deafTo, confirmedAt }: Subscription) {
    const { targets, isRed, clientId } = sent.draft;
    // A job has no sender any more when it fires.
    const isOwn = clientId === deafTo;
    if (sent.isJob || (wantsRed && !isRed) || (isOwn && !sent.isFiring)) return;
    const topics = targets.filter((target) => matches(pattern, target));
    for (const topic of topics) this.addCopy(sent, homeFor(topic), confirmedAt < sent.sentAt && !isOwn);
  }

  private addCopy(sent: SentMessage, home: MessageLocation, isOwed: boolean) {
    if (sent.copies.has(home)) return;
    const copy = new MessageCopy(sent, home, isOwed, sent.isJob || sent.draft.persistent);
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
