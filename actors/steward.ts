import { isQueue, type Destination } from '../model/destination.js';
import { quote } from '../model/errors.js';
import type { MemoryAccount, Message } from '../model/message.js';
import { DestinationNews } from './advisories/destination-news.js';
import { Queue } from './destination/queue.js';
import { Topic } from './destination/topic.js';
import { serveOperator } from './operator/shard-desk.js';
import { Actor } from './system/actor.js';
import { stewardOf, threadOf, type Address } from './system/address.js';
import type { Context } from './system/context.js';
import type { Incoming, Notice, Request, Route, Survey } from './system/mail.js';

/** One for each shard. It starts destinations, keeps the shard's routing table, and hands topics' messages round. */
export class Steward extends Actor {
  /** For each topic, this shard's subscribers in the order in which they are served. */
  private readonly audiences = new Map<Address, Set<Address>>();
  private readonly unanswered: Request<'publish'>[] = [];
  /** Topics that have to hear that their usage on this shard has changed. */
  private readonly unreported = new Map<Address, MemoryAccount>();
  private readonly news = new DestinationNews(this);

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
      case 'coming':
        return void this.context.tallies.coming.add(mail.destination);
      case 'listenForDestinations':
        return this.news.listen(mail.consumer, mail.topics);
      case 'setListener':
        this.context.herald.setListener(mail.listener, mail.patterns);
        return this.conclude(mail, null);
      case 'host':
        this.host(mail);
        return this.conclude(mail, null);
      case 'updateRoutes':
        this.updateRoutes(mail);
        return this.conclude(mail, null);
      case 'withdraw':
        return this.withdraw(mail);
      case 'reinstate':
        this.routes.set(mail.route.destination, mail.route);
        return this.conclude(mail, null);
      case 'survey':
        return this.answer(mail, this.survey(mail.routes));
      case 'vitals':
      case 'census':
      case 'totals':
      case 'listBacklogs':
      case 'listConsumers':
      case 'listConnections':
      case 'disconnect':
      case 'listForwards':
      case 'submit':
        return serveOperator(this, mail);
      default:
        this.unexpected(mail);
    }
  }

  /** By now the subscribers have taken what was published, so a topic learns the cost before it admits more. */
  flush(): void {
    const { context } = this;
    for (const [topic, { bytes }] of this.unreported)
      context.send(topic, { kind: 'usage', shard: context.shard, bytes });
    if (this.unreported.size > 0) this.unreported.clear();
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
    if (threadOf(topic) !== this.context.shard) this.reportUsage(topic, isLimited);
    this.audiences.set(topic, (this.audiences.get(topic) ?? new Set<Address>()).add(consumer));
    this.hand(consumer, topic, messages);
  }

  /** A topic without a limit needs its usage only while the broker's memory is full, and until that figure is 0 again. */
  private reportUsage(topic: Address, isLimited: boolean): void {
    const { memory, limits } = this.context;
    const account = memory.accountOf(topic);
    let isReported = false;
    account.onChange ??= () => {
      if (!isLimited && !isReported && memory.total < limits.memory) return;
      isReported = account.bytes > 0;
      this.unreported.set(topic, account);
      this.context.flushLater(this);
    };
  }

  private detach({ topic, consumer }: Notice<'detach'>): void {
    const audience = this.audiences.get(topic);
    audience?.delete(consumer);
    if (audience?.size === 0) this.audiences.delete(topic);
  }

  private host({ destinations }: Request<'host'>): void {
    const { context } = this;
    for (const { route, contents } of destinations) {
      context.tallies.coming.add(route.destination);
      context.spawn(new (isQueue(route.destination) ? Queue : Topic)(context, route, contents));
    }
  }

  private updateRoutes({ added, removed }: Request<'updateRoutes'>): void {
    const { forwarding, memory, tallies } = this.context;
    for (const route of added) {
      this.routes.set(route.destination, route);
      tallies.coming.delete(route.destination);
      forwarding.destinationAdded(route.destination);
      this.news.added(route);
    }
    for (const route of removed) {
      this.routes.delete(route.destination);
      forwarding.destinationRemoved(route.destination);
      this.audiences.delete(route.address);
      memory.closeAccount(route.address);
      tallies.remove(route.destination);
      this.news.removed(route);
    }
  }

  /** Whoever wants the destination from now on asks the registry, and so waits until its fate is known. */
  private withdraw(request: Request<'withdraw'>): void {
    const { destination } = request.route;
    const tally = this.context.tallies.find(destination);
    if (tally && (tally.users > 0 || tally.lastUsedAt > request.unusedSince)) {
      return this.conclude(request, { code: 'destination-in-use', reason: `${quote(destination)} is in use` });
    }
    this.routes.delete(destination);
    this.conclude(request, null);
  }

  private survey(routes: readonly Route[]): Survey {
    const { context } = this;
    return {
      reports: context.reports(routes.map(({ address }) => address)),
      tallies: routes.flatMap(({ destination }) => {
        const tally = context.tallies.find(destination);
        return tally ? { ...tally } : [];
      }),
    };
  }

  private hand(consumer: Address, topic: Address, messages: readonly Message[]): void {
    if (messages.length > 0) this.context.send(consumer, { kind: 'published', topic, messages });
  }
}
