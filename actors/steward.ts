import { isQueue, type Destination } from '../model/destination.js';
import { quote } from '../model/errors.js';
import type { MemoryAccount } from '../model/message.js';
import { Queue } from './destination/queue.js';
import { SubscriptionTable } from './destination/subscription-table.js';
import { Topic } from './destination/topic.js';
import { serveOperator } from './operator/shard-desk.js';
import { Audience } from './routing/audience.js';
import { Actor, gather } from './system/actor.js';
import { stewardOf, threadOf, type Address } from './system/address.js';
import type { Context } from './system/context.js';
import type { Incoming, Notice, Request, Route, Survey } from './system/mail.js';

/** One for each shard. It starts destinations, keeps the shard's routing table, and hands topics' messages round. */
export class Steward extends Actor {
  /** By topic. */
  private readonly audiences = new Map<Address, Audience>();
  private readonly unanswered: Request<'publish'>[] = [];
  /** Topics that have to hear that their usage on this shard has changed. */
  private readonly unreported = new Map<Address, MemoryAccount>();
  private readonly subscriptions = new SubscriptionTable();

  constructor(
    context: Context,
    private readonly routes: Map<Destination, Route>,
  ) {
    super(context, stewardOf(context.shard));
  }

  receive(mail: Incoming): void {
    switch (mail.kind) {
      case 'publish':
        return this.publish(mail);
      case 'attach':
        return this.attach(mail);
      case 'detach':
        return this.detach(mail);
      case 'coming':
        return void this.context.tallies.coming.add(mail.destination);
      case 'setListener':
        this.context.herald.setListener(mail.listener, mail.patterns);
        return this.conclude(mail, null);
      case 'host':
        this.host(mail);
        return this.conclude(mail, null);
      case 'updateRoutes':
        return this.updateRoutes(mail);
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
    const { credit, losingTopics } = context.deadLetters;
    if (losingTopics.size > 0 && credit.isAvailable) losingTopics.clear();
    for (const request of this.unanswered.splice(0)) {
      // Its producers must not outrun the dead letters of what they push out.
      if (losingTopics.has(request.topic)) this.unanswered.push(request);
      else this.conclude(request, null);
    }
    if (losingTopics.size > 0) credit.wait(this);
  }

  private publish(request: Request<'publish'>): void {
    const handed = (): void => {
      this.unanswered.push(request);
      this.context.flushLater(this);
    };
    const audience = this.audiences.get(request.topic);
    if (audience === undefined) handed();
    else audience.publish(request.messages, request.rotate, handed);
  }

  private attach({ topic, consumer, messages, isLimited }: Notice<'attach'>): void {
    if (threadOf(topic) !== this.context.shard) this.reportUsage(topic, isLimited);
    const audience = this.audiences.get(topic) ?? new Audience(this.context, topic);
    this.audiences.set(topic, audience);
    audience.add(consumer);
    audience.hand(consumer, messages);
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
    audience?.remove(consumer);
    if (audience?.size === 0) this.audiences.delete(topic);
  }

  private host({ destinations }: Request<'host'>): void {
    const { context } = this;
    for (const { route, contents } of destinations) {
      context.tallies.coming.add(route.destination);
      context.spawn(
        isQueue(route.destination)
          ? new Queue(context, route, contents)
          : new Topic(context, route, contents, this.subscriptions),
      );
    }
  }

  private updateRoutes(request: Request<'updateRoutes'>): void {
    const { added, removed } = request;
    const { forwarding, memory, tallies } = this.context;
    for (const route of added) {
      this.routes.set(route.destination, route);
      tallies.coming.delete(route.destination);
      forwarding.destinationAdded(route.destination);
    }
    for (const route of removed) {
      this.routes.delete(route.destination);
      forwarding.destinationRemoved(route.destination);
      this.audiences.delete(route.address);
      memory.closeAccount(route.address);
      tallies.remove(route.destination);
    }
    gather(
      [...added, ...removed].entries(),
      ([index, route], told) =>
        this.context.destinationNews.announce(index < added.length ? 'added' : 'removed', route, told),
      (failure) => this.conclude(request, failure),
    );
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
}
