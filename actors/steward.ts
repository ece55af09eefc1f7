import { isQueue, type Destination } from '../model/destination.js';
import type { Message } from '../model/message.js';
import { advisoryTopicOf, temporaryAdvisory } from './advisories.js';
import { Queue } from './destination/queue.js';
import { Topic } from './destination/topic.js';
import { Actor } from './system/actor.js';
import { stewardOf, type Address } from './system/address.js';
import type { Context } from './system/context.js';
import type { Incoming, Notice, Request, Route } from './system/mail.js';

/** One for each shard. It starts destinations, keeps the shard's routing table, and hands topics' messages round. */
export class Steward extends Actor {
  /** For each topic, this shard's subscribers in the order in which they are served. */
  private readonly audiences = new Map<Address, Set<Address>>();
  private readonly temporaries = new Map<Destination, Route>();
  private readonly advisoryListeners = new Map<Address, readonly Destination[]>();

  constructor(
    context: Context,
    private readonly routes: Map<Destination, Route>,
  ) {
    super(context, stewardOf(context.shard));
  }

  receive(mail: Incoming): void {
    switch (mail.kind) {
      case 'publish':
        this.publish(mail);
        return this.conclude(mail, null);
      case 'attach':
        return this.attach(mail);
      case 'detach':
        return this.detach(mail);
      case 'listenForTemporaries':
        return this.listenForTemporaries(mail);
      case 'host':
        for (const { route, lanes } of mail.destinations) {
          const { context } = this;
          context.spawn(isQueue(route.destination) ? new Queue(context, route, lanes) : new Topic(context, route));
        }
        return this.conclude(mail, null);
      case 'updateRoutes':
        this.updateRoutes(mail);
        return this.conclude(mail, null);
      default:
        this.unexpected(mail);
    }
  }

  private publish({ topic, messages, rotate }: Request<'publish'>): void {
    const audience = this.audiences.get(topic);
    if (audience === undefined) return;
    if (!rotate) {
      for (const consumer of audience) this.hand(consumer, messages);
      return;
    }
    for (const message of messages) {
      for (const consumer of audience) this.hand(consumer, [message]);
      const [first] = audience;
      if (first !== undefined && audience.delete(first)) audience.add(first);
    }
  }

  private attach({ topic, consumer, messages }: Notice<'attach'>): void {
    this.audiences.set(topic, (this.audiences.get(topic) ?? new Set<Address>()).add(consumer));
    this.hand(consumer, messages);
  }

  private detach({ topic, consumer }: Notice<'detach'>): void {
    const audience = this.audiences.get(topic);
    audience?.delete(consumer);
    if (audience?.size === 0) this.audiences.delete(topic);
  }

  /** An empty list of topics ends the listening. */
  private listenForTemporaries({ consumer, topics }: Notice<'listenForTemporaries'>): void {
    if (topics.length === 0) {
      this.advisoryListeners.delete(consumer);
      return;
    }
    this.advisoryListeners.set(consumer, topics);
    const existing = [...this.temporaries.values()].filter((route) =>
      topics.includes(advisoryTopicOf(route.destination)),
    );
    this.hand(
      consumer,
      existing.map((route) => temporaryAdvisory(this.context, 'added', route)),
    );
  }

  private updateRoutes({ added, removed }: Request<'updateRoutes'>): void {
    for (const route of added) {
      this.routes.set(route.destination, route);
      if (route.owner === null) continue;
      this.temporaries.set(route.destination, route);
      this.advise('added', route);
    }
    for (const route of removed) {
      this.routes.delete(route.destination);
      this.audiences.delete(route.address);
      if (this.temporaries.delete(route.destination)) this.advise('removed', route);
    }
  }

  private advise(change: 'added' | 'removed', route: Route): void {
    if (this.advisoryListeners.size === 0) return;
    const topic = advisoryTopicOf(route.destination);
    const messages = [temporaryAdvisory(this.context, change, route)];
    for (const [consumer, topics] of this.advisoryListeners) if (topics.includes(topic)) this.hand(consumer, messages);
  }

  private hand(consumer: Address, messages: readonly Message[]): void {
    if (messages.length > 0) this.context.send(consumer, { kind: 'published', messages });
  }
}
