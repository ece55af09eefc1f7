import { isTemporary, type Destination } from '../../model/destination.js';
import type { Message } from '../../model/message.js';
import { NameTree } from '../../model/name-tree.js';
import type { Copy } from '../routing/forwarding.js';
import { post } from '../routing/post.js';
import type { Actor } from '../system/actor.js';
import { stewardOf, threadOf, type Address } from '../system/address.js';
import { isOverdrawn } from '../system/overdraft.js';
import { ALL_ADVISORIES, isAdvisory, topicFor, type DestinationEvent } from './topics.js';

/** In place of a listener's address: all durable subscriptions. */
export const DURABLE_LISTENERS: Address = 0;

/** Called only if somebody is going to get the message. */
type Compose = (topic: Destination) => Message;

/**
 * Carries one shard's advisories to whoever listens. It knows all the broker's listeners, so an advisory goes straight
 * to them. An advisory topic exists as an actor only where a durable subscription needs one.
 */
export class Herald {
  private readonly listeners = new NameTree<Address>();
  private readonly patterns = new Map<Address, readonly Destination[]>();
  private readonly mayBeForwarded: boolean;
  private readonly outbox = new Map<Address, Message[]>();
  private toKeep: Copy[] = [];

  constructor(private readonly steward: Actor) {
    const { settings, forwarding } = steward.context;
    this.mayBeForwarded = settings.advisorySupport && forwarding.concerns(ALL_ADVISORIES);
  }

  get hasAudience(): boolean {
    return !this.listeners.isEmpty || this.mayBeForwarded;
  }

  setListener(listener: Address, patterns: readonly Destination[]): void {
    for (const pattern of this.patterns.get(listener) ?? []) this.listeners.remove(pattern, listener);
    for (const pattern of patterns) this.listeners.add(pattern, listener);
    if (patterns.length > 0) this.patterns.set(listener, patterns);
    else this.patterns.delete(listener);
  }

  isListener(listener: Address): boolean {
    return this.patterns.has(listener);
  }

  /** There are no advisories about advisories, which could feed on each other without end. */
  announceAt(event: DestinationEvent, destination: Destination, compose: Compose): void {
    if (!this.hasAudience || isAdvisory(destination)) return;
    // Keeping news of a temporary destination would leave a topic behind for each.
    this.spread(topicFor(event, destination), compose, true, !isTemporary(destination));
  }

  announce(topic: Destination, compose: Compose): void {
    if (this.hasAudience) this.spread(topic, compose, true, true);
  }

  /** For news that plain subscribers get in another way: only durable subscriptions and forwarding see it. */
  keep(topic: Destination, compose: Compose): void {
    if (this.hasAudience) this.spread(topic, compose, false, true);
  }

  tell(listener: Address, message: Message): void {
    const messages = this.outbox.get(listener);
    if (messages) messages.push(message);
    else this.outbox.set(listener, [message]);
    this.steward.context.flushLater(this);
  }

  flush(): void {
    const { context } = this.steward;
    for (const [listener, messages] of this.outbox) {
      context.send(listener, { kind: 'published', topic: stewardOf(threadOf(listener)), messages });
    }
    this.outbox.clear();
    if (this.toKeep.length > 0) this.postKept();
  }

  private spread(topic: Destination, compose: Compose, tells: boolean, keeps: boolean): void {
    const { context } = this.steward;
    const found = this.listeners.find(topic);
    const listeners = tells ? found.filter((listener) => listener !== DURABLE_LISTENERS) : [];
    const isDurable = keeps && found.includes(DURABLE_LISTENERS);
    const isForwarded = keeps && this.mayBeForwarded && context.forwarding.diverts(topic);
    if (listeners.length === 0 && !isDurable && !isForwarded) return;

    const message = compose(topic);
    for (const listener of listeners) this.tell(listener, message);
    if (isDurable) this.toKeep.push({ message, reach: 'durable' });
    if (isForwarded) {
      this.toKeep.push(...context.forwarding.copiesOf(message).filter((copy) => copy.message !== message));
    }
    context.flushLater(this);
  }

  private postKept(): void {
    const { steward, toKeep } = this;
    this.toKeep = [];
    if (isOverdrawn(steward.context, 'memory', 'Advisories are not kept or forwarded')) return;
    post(steward, toKeep, [], (failure) => {
      if (failure) steward.context.log('warn', `Advisories were lost: ${failure.reason}`, { count: toKeep.length });
    });
  }
}
