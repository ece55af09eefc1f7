import { isQueue, isTemporary } from '../../model/destination.js';
import { connectionIdOf, type Envelope } from '../../model/envelope.js';
import { invariant, RefusedError } from '../../model/errors.js';
import type { Message } from '../../model/message.js';
import { policyFor } from '../../model/policy-map.js';
import { compileSelector, type Selector } from '../../model/selector/selector.js';
import type { Policy } from '../../model/settings.js';
import type { ConsumerSubject } from '../../model/subject.js';
import { isPattern } from '../../model/wildcard.js';
import { announceSlowConsumer } from '../advisories/events.js';
import type { Acknowledgement, ConsumerLink, ConsumerOptions, DeliveryReference, LastSeen } from '../client.js';
import { noteDispatch, type Tally } from '../statistics/tallies.js';
import { Actor, type Done } from '../system/actor.js';
import type { Address } from '../system/address.js';
import type { Context } from '../system/context.js';
import type { Incoming, Notice, Question, Route } from '../system/mail.js';
import { noDrops, type Report } from '../system/reports.js';
import { bounce } from '../system/undeliverable.js';
import { Attachments } from './attachments.js';
import { holdBack } from './ceiling.js';
import { LentCredit, StandingCredit, type CreditScheme, type Creditor } from './credit.js';
import type { Feed } from './feed.js';
import { Pace } from './pace.js';
import { Settlements, tagsByFeed } from './settlements.js';
import { watchForSlowness, type SlowWatch } from './slow-watch.js';
import { subjectOf } from './subject.js';
import { TopicBacklog } from './topic-backlog.js';
import { Delivery } from './unacknowledged.js';
import { prefetchFor, Window, type Pull } from './window.js';

/** What a consumer needs of its connection. */
export interface ConsumerHost {
  readonly clientId: string;
  readonly connectionId: string;
  readonly isCongested: boolean;
  readonly allowance: number;
  nextDispatch(): number;
  /** Asks for `outputDrained` to be called. */
  awaitDrain(consumer: Consumer): void;
  abort(consumer: Consumer, reason: string, wholeConnection: boolean): void;
}

/** One subscription of one client. It lives beside its socket, and its connection calls it directly. */
export class Consumer extends Actor implements Creditor {
  readonly window: Window;
  readonly subject: ConsumerSubject;
  private state: 'opening' | 'open' | 'closed' = 'opening';
  private readonly policy: Policy;
  private readonly selector: Selector | null;
  private readonly hasOneFeed: boolean;
  private readonly credit: CreditScheme;
  private readonly attachments: Attachments;
  private readonly settlements: Settlements;
  private readonly backlog: TopicBacklog;
  private readonly dropped = noDrops();
  private readonly pace = new Pace(this.context);
  private slowWatch: SlowWatch | null = null;
  /** Feeds with messages that are written but that the socket has not taken yet. */
  private unflushed = new Set<Feed>();
  private isStopped = false;
  private isBrowsing: boolean;
  private dispatched = 0;
  private lastTally: Tally | null = null;

  /** Throws a RefusedError for a bad selector. */
  constructor(
    context: Context,
    private readonly host: ConsumerHost,
    readonly link: ConsumerLink,
    readonly options: ConsumerOptions,
  ) {
    super(context, context.newAddress());
    const [first, ...others] = options.destinations;
    invariant(first, 'a consumer has a destination');
    this.policy = policyFor(context.settings, first);
    this.selector = options.selector === null ? null : compileSelector(options.selector);
    this.window = new Window(
      prefetchFor(options, this.policy),
      this.policy.usePrefetchExtension,
      context.bounds.unacknowledged,
    );
    this.subject = subjectOf(options, host.clientId, this.window.prefetch);
    this.hasOneFeed = others.length === 0 && !isPattern(first) && (isQueue(first) || options.durableName !== null);
    this.credit = this.hasOneFeed ? new StandingCredit(this) : new LentCredit(this);
    this.attachments = new Attachments(this, options, host.clientId, this.credit);
    this.settlements = new Settlements(this, this.window, this.credit, this.dropped);
    this.backlog = new TopicBacklog(this, first, this.policy, this.subject, this.dropped);
    this.isBrowsing = options.browser;
  }

  get feeds(): ReadonlyMap<Address, Feed> {
    return this.attachments.feeds;
  }

  get allowance(): number {
    return this.host.allowance;
  }

  /** Nothing is delivered before `done` has been called. After a failure the consumer has to be closed. */
  open(routes: readonly Route[], done: Done): void {
    this.attachments.open(routes, (failure) => {
      if (failure) return done(failure);
      this.state = 'open';
      if (this.window.prefetch === 0 && this.options.prefetch !== 0) this.link.requirePull();
      const strategy = this.policy.slowConsumerStrategy;
      if (strategy && !this.options.browser) {
        const abort = (reason: string): void => this.host.abort(this, reason, strategy.abortConnection);
        this.slowWatch = watchForSlowness(this, this.backlog, this.options.durableName !== null, strategy, abort);
      }
      this.context.flushLater(this);
      done(null);
    });
  }

  receive(mail: Incoming): void {
    if (this.isStopped) return bounce(this.context, mail);
    switch (mail.kind) {
      case 'deliver':
        return this.takeDelivery(mail);
      case 'published':
        return this.takePublished(mail);
      case 'available':
        this.credit.reportedMessages(this.feed(mail.source));
        return this.context.flushLater(this);
      case 'browsed':
        this.feed(mail.source).isBrowsed = true;
        return this.context.flushLater(this);
      case 'fellBehind':
        return announceSlowConsumer(this.context, mail.topic, this.subject);
      case 'addSource':
        return this.attachments.join(mail.address, mail.pushes, () => this.conclude(mail, null));
      default:
        this.unexpected(mail);
    }
  }

  flush(): void {
    if (this.state !== 'open') return;
    if (this.isStopped) return this.settlements.flush(undefined);
    if (this.backlog.size > 0) this.writeBacklog();
    this.settlements.flush(this.hasOneFeed ? this.feeds.values().next().value : undefined);
    if (this.window.isAtLimit) holdBack(this.window, this.link, this.subject, this.context);
    this.credit.update(this.host.isCongested);
    if (this.host.isCongested) this.host.awaitDrain(this);
    if (this.isBrowsing && [...this.feeds.values()].every((feed) => feed.isBrowsed)) {
      this.isBrowsing = false;
      this.window.endPull();
      this.link.deliverNothing();
    }
  }

  has(reference: DeliveryReference): boolean {
    return this.settlements.unacknowledged.find(reference) !== undefined;
  }

  acknowledge(acknowledgement: Acknowledgement): void {
    this.settlements.apply(acknowledgement, this.resolve(acknowledgement));
  }

  /** The deliveries stay outstanding until `commit` or `rollBack` is called with them. */
  hold(acknowledgement: Acknowledgement): Delivery[] {
    if (acknowledgement.verdict !== 'consumed') {
      throw new RefusedError('unsupported', 'A transaction can only consume messages, so a NACK cannot be part of one');
    }
    const deliveries = this.resolve(acknowledgement);
    for (const delivery of deliveries) delivery.isHeld = true;
    this.pace.hold(deliveries.length);
    if (acknowledgement.first === 'only' || !this.options.clientRedelivers) this.window.widen(deliveries.length);
    return deliveries;
  }

  commit(deliveries: readonly Delivery[]): void {
    this.pace.endHold(deliveries.length);
    this.settlements.forget(deliveries);
    this.context.flushLater(this);
  }

  rollBack(deliveries: readonly Delivery[]): void {
    for (const delivery of deliveries) {
      delivery.isHeld = false;
      if (this.options.clientRedelivers) delivery.rollbacks++;
    }
    this.pace.endHold(deliveries.length);
    this.window.narrow(deliveries.length);
    if (this.state === 'open') return this.context.flushLater(this);
    for (const [feed, tags] of tagsByFeed(deliveries)) {
      this.context.send(feed.address, { kind: 'giveBack', consumer: this.address, tags });
    }
  }

  widen(count: number): void {
    this.window.widen(count);
    this.pace.progressed();
    this.slowWatch?.acknowledged();
    this.context.flushLater(this);
  }

  setPrefetch(prefetch: number): void {
    this.window.prefetch = prefetchFor({ ...this.options, prefetch }, this.policy);
    if (this.window.prefetch > 0) this.window.endPull();
    else if (prefetch !== 0) this.link.requirePull();
    this.context.flushLater(this);
  }

  pull(timeout: number): void {
    if (this.window.prefetch > 0) return;
    const pull: Pull = { isDue: timeout < 0, timer: null };
    if (timeout > 0) {
      pull.timer = this.context.after(timeout, () => {
        pull.isDue = true;
        this.context.flushLater(this);
      });
    }
    this.window.endPull();
    this.window.pull = pull;
    this.pace.progressed();
    this.context.flushLater(this);
  }

  foundNothingFor(pull: Pull): void {
    // A topic's message that waits is on its way from disk.
    if (this.window.pull !== pull || this.backlog.size > 0) return;
    this.window.endPull();
    this.link.deliverNothing();
  }

  /** Calls `done` once all its acknowledgements so far are synced. */
  confirm(done: Done): void {
    this.flush();
    this.settlements.confirm(done);
  }

  outputDrained(): void {
    const { autoAcknowledge, browser } = this.options;
    if (autoAcknowledge) {
      if (this.window.outstanding > 0) this.pace.acknowledged();
      this.window.settle(this.window.outstanding);
      this.slowWatch?.acknowledged();
    }
    for (const feed of this.unflushed) {
      if (autoAcknowledge && !browser) this.settlements.consume(feed, feed.flushedTag + 1, feed.lastTag);
      feed.flushedTag = feed.lastTag;
      feed.flushedBytes = feed.bytes;
    }
    this.unflushed = new Set();
    this.context.flushLater(this);
  }

  /** Its close may have to wait. What it is sent meanwhile then goes back as never delivered, and so is not counted. */
  stop(): void {
    this.isStopped = true;
  }

  /** `isHeard`: the client is still reading, so it will get all that has been written. */
  close(lastSeen: LastSeen, isHeard: boolean, done: Done): void {
    if (isHeard) this.outputDrained();
    this.stop();
    this.state = 'closed';
    this.window.endPull();
    this.slowWatch?.stop();
    this.backlog.discard();
    this.settlements.flush(undefined);
    const cancellations = this.settlements.cancellations(lastSeen, this.options.durableName !== null);
    this.settlements.unacknowledged.clear();
    this.attachments.close(
      cancellations,
      (feed) => this.cancellationOf(feed),
      (failure) => {
        this.context.retire(this);
        done(failure);
      },
    );
  }

  override report(): Report {
    return {
      kind: 'consumer',
      address: this.address,
      connectionId: this.host.connectionId,
      subject: this.subject,
      id: this.options.id,
      destinations: this.options.destinations,
      prefetch: this.window.prefetch,
      dispatched: this.dispatched,
      isSlow: this.backlog.isSlow,
      unacknowledged: this.window.outstanding,
      matched: this.backlog.beyondWindow,
      discarded: this.dropped.evicted + this.dropped.expired,
      dropped: { ...this.dropped },
      lastEvictedAt: this.backlog.lastEvictedAt,
      hasRoom: this.window.room > 0,
      isCongested: this.host.isCongested,
      pace: this.pace.report(),
    };
  }

  /** Without acknowledgements, what the socket has not wholly taken may or may not have reached the client. */
  private cancellationOf(feed: Feed): Question<'cancel'> {
    const attempts: number[] = [];
    if (this.options.autoAcknowledge)
      for (let tag = feed.flushedTag + 1; tag <= feed.lastTag; tag++) attempts.push(tag, 1);
    return { kind: 'cancel', attempts, held: [] };
  }

  private resolve({ first, last, count }: Acknowledgement): Delivery[] {
    this.pace.acknowledged();
    this.slowWatch?.acknowledged();
    this.context.flushLater(this);
    const { unacknowledged } = this.settlements;
    if (first === 'usual')
      return unacknowledged.resolve(this.options.acknowledgesIndividually ? 'only' : 'oldest', last, count);
    if (last.by !== 'id' || (this.feeds.size > 0 && !this.options.browser))
      return unacknowledged.resolve(first, last, count);
    // Clients are loose with ranges where nothing is kept for them, and that can lose nothing: it only moves the window.
    if (!this.has(last)) return [];
    return unacknowledged.resolve(first === 'only' ? first : 'oldest', last, null);
  }

  private takeDelivery({ source, messages, redeliveries, groupStarts }: Notice<'deliver'>): void {
    const feed = this.feed(source);
    const settlesWith = this.options.browser ? null : feed;
    const now = this.context.now();
    let index = 0;
    let nextStart = 0;
    for (const message of messages) {
      const startsGroup = nextStart < groupStarts.length && groupStarts[nextStart] === index;
      if (startsGroup) nextStart++;
      feed.bytes += message.size;
      this.write(
        message,
        now,
        settlesWith,
        ++feed.lastTag,
        index < redeliveries.length ? (redeliveries[index] ?? 0) : 0,
        startsGroup,
      );
      index++;
    }
    this.unflushed.add(feed);
    // Takes back credit that was given while there was more room.
    if (this.context.memory.frames.isOutputScarce) this.context.flushLater(this);
    this.host.awaitDrain(this);
  }

  private takePublished({ topic, messages }: Notice<'published'>): void {
    const now = this.context.now();
    for (const message of messages) {
      if (!this.wants(message)) continue;
      if (message.hasExpired(now)) this.backlog.expire(message);
      else if (this.backlog.size === 0 && this.mayWrite(message)) this.write(message, now, null, 0, 0, false);
      else this.backlog.add(message, topic, now);
    }
    if (this.backlog.size > 0) this.backlog.tend();
    this.host.awaitDrain(this);
  }

  private wants(message: Message): boolean {
    if (this.options.noLocal && connectionIdOf(message.envelope.producerId) === this.host.connectionId) return false;
    return this.selector === null || this.selector.matches(message, 0);
  }

  /** News of a temporary destination passes a congested socket, or a request might arrive before that of its reply queue. */
  private mayWrite(message: Message | null): boolean {
    if (this.state !== 'open' || this.window.room <= this.credit.reserved) return false;
    if (!this.host.isCongested) return true;
    const subject = message?.envelope.headers.subject;
    return subject?.about === 'destination' && isTemporary(subject.destination);
  }

  private writeBacklog(): void {
    const now = this.context.now();
    while (this.mayWrite(null)) {
      const message = this.backlog.take();
      if (message === undefined) break;
      if (message.hasExpired(now)) this.backlog.expire(message);
      else this.write(message, now, null, 0, 0, false);
    }
    this.host.awaitDrain(this);
  }

  private write(
    message: Message,
    now: number,
    feed: Feed | null,
    tag: number,
    redeliveries: number,
    startsGroup: boolean,
  ): void {
    const { envelope } = message;
    const dispatch = this.host.nextDispatch();
    const tally = this.options.browser ? null : this.count(envelope, now);
    if (this.window.outstanding === 0) {
      this.pace.gotWork(now);
      this.slowWatch?.gotWork();
    }
    this.window.fill();
    this.dispatched++;
    if (!this.options.autoAcknowledge)
      this.settlements.unacknowledged.add(new Delivery(dispatch, feed, tag, tally, envelope));
    else if (tally) tally.acknowledged++;
    this.link.deliver(message, dispatch, redeliveries + envelope.headers.earlierDeliveries, startsGroup);
  }

  private count({ destination, brokerInTime }: Envelope, now: number): Tally {
    if (this.lastTally?.destination !== destination) this.lastTally = this.context.tallies.of(destination);
    noteDispatch(this.lastTally, Math.max(0, now - brokerInTime));
    return this.lastTally;
  }

  private feed(address: Address): Feed {
    const feed = this.feeds.get(address);
    invariant(feed, 'only its own queues send to a consumer');
    return feed;
  }
}
