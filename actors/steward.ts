import { isQueue, type Destination } from '../model/destination.js';
import type { MemoryAccount, Message } from '../model/message.js';
import { advisoryTopicOf, temporaryAdvisory } from './advisories.js';
import { Queue } from './destination/queue.js';
import { Topic } from './destination/topic.js';
import { Actor } from './system/actor.js';
import { stewardOf, threadOf, type Address } from './system/address.js';
import type { Context } from './system/context.js';
import type { Incoming, Notice, Request, Route } from './system/mail.js';

/** One for each shard. It starts destinations, keeps the shard's routing table, and hands topics' messages round. */
export class Steward extends Actor {
  /** For each topic, this shard's subscribers in the order in which they are served. */
  private readonly audiences = new Map<Address, Set<Address>>();
  private readonly unanswered: Request<'publish'>[] = [];
  /** Topics with a memory limit whose usage on this shard has changed. */
  private readonly unreported = new Map<Address, MemoryAccount>();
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
        this.unanswered.push(mail);
        return this.context.flushLater(this);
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

  /** By now the subscribers have taken what was published, so a topic learns the cost before it admits more. */
  flush(): void {
    const { context } = this;
    for (const [topic, { bytes }] of this.unreported)
      context.send(topic, { kind: 'usage', shard: context.shard, bytes });
    this.unreported.clear();
    for (const request of this.unanswered.splice(0)) this.conclude(request, null);
  }

  private publish({ topic, messages, rotate }: Request<'publish'>): void {
    const audience = this.audiences.get(topic);
    if (audience === undefined) return;
    if (!rotate) {
      for (const consumer of audience) this.hand(consumer, topic, messages);
      return;
    }
    for (const message of messages) {
      for (const consumer of audience) this.hand(consumer, topic, [message]);
      const [first] = audience;
      if (first !== undefined && audience.delete(first)) audience.add(first);
    }
  }

  private attach({ topic, consumer, messages, isLimited }: Notice<'attach'>): void {
    if (isLimited && threadOf(topic) !== this.context.shard) {
      const account = this.context.memory.accountOf(topic);
      account.onChange ??= () => {
        this.unreported.set(topic, account);
        this.context.flushLater(this);
      };
    }
    this.audiences.set(topic, (this.audiences.get(topic) ?? new Set<Address>()).add(consumer));
    this.hand(consumer, topic, messages);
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
      this.address,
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
      this.context.memory.closeAccount(route.address);
      if (this.temporaries.delete(route.destination)) this.advise('removed', route);
    }
  }

  private advise(change: 'added' | 'removed', route: Route): void {
    if (this.advisoryListeners.size === 0) return;
    const topic = advisoryTopicOf(route.destination);
    const messages = [temporaryAdvisory(this.context, change, route)];
    for (const [consumer, topics] of this.advisoryListeners)
      if (topics.includes(topic)) this.hand(consumer, this.address, messages);
  }

  private hand(consumer: Address, topic: Address, messages: readonly Message[]): void {
    if (messages.length > 0) this.context.send(consumer, { kind: 'published', topic, messages });
  }
}
