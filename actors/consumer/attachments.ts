import { isQueue, isTemporary, type Destination } from '../../model/destination.js';
import { covers, isPattern } from '../../model/wildcard.js';
import { DESTINATION_TOPICS, isAdvisory } from '../advisories/topics.js';
import type { ConsumerOptions } from '../client.js';
import type { Forwarding } from '../routing/forwarding.js';
import { gather, type Actor, type Done } from '../system/actor.js';
import { REGISTRY, stewardOf, type Address } from '../system/address.js';
import type { Question, Route } from '../system/mail.js';
import type { CreditScheme } from './credit.js';
import { Feed } from './feed.js';

/** Whether a consumer needs this destination to exist. Patterns match what there is, and advisories need no topic. */
export function needsRoute(destination: Destination, forwarding: Forwarding): boolean {
  return isPattern(destination) ? forwarding.collectsUnder(destination) : !isAdvisory(destination);
}

/** Every Java client listens for temporary destinations, which its own shard serves with no help from the registry. */
function isWatched(destination: Destination): boolean {
  return isPattern(destination) || (isAdvisory(destination) && !DESTINATION_TOPICS.includes(destination));
}

/** Joins a consumer to everything that it reads from, now and as wildcards come to match, and parts it again. */
export class Attachments {
  readonly feeds = new Map<Address, Feed>();
  private readonly topics = new Set<Address>();
  private isWatching = false;
  private isListening = false;

  constructor(
    private readonly consumer: Actor,
    private readonly options: ConsumerOptions,
    private readonly clientId: string,
    private readonly credit: CreditScheme,
  ) {}

  /** `routes` are those of the destinations that `needsRoute`. */
  open(routes: readonly Route[], done: Done): void {
    const { durableName, destinations } = this.options;
    if (durableName !== null) return this.activate(durableName, done);
    const patterns = destinations.filter(isWatched);
    if (patterns.some(isTemporary)) {
      return done({ code: 'destination-invalid', reason: 'Temporary destinations cannot be consumed by wildcard' });
    }
    this.listenForAdvisories();
    const steps = [(joined: Done): void => this.joinAll(routes, joined)];
    if (patterns.length > 0) steps.push((joined) => this.watch(patterns, joined));
    gather(steps, (step, joined) => step(joined), done);
  }

  /** A topic `pushes`; a queue or a holding sends against credit. */
  join(address: Address, pushes: boolean, done: Done): void {
    if (this.topics.has(address) || this.feeds.has(address)) return done(null);
    const { selector, browser, priority, exclusive, retroactive } = this.options;
    const joined: Done = (failure) => {
      if (failure) {
        this.topics.delete(address);
        this.feeds.delete(address);
      }
      done(failure);
    };
    if (pushes) {
      this.topics.add(address);
      return this.consumer.request(address, { kind: 'subscribe', retroactive }, joined);
    }
    const feed = new Feed(address);
    this.feeds.set(address, feed);
    // A holding has only what the subscription's selector chose.
    const ownSelector = this.options.durableName === null ? selector : null;
    const credit = this.credit.opening(feed);
    this.consumer.request(
      address,
      { kind: 'consume', selector: ownSelector, browser, priority, exclusive, credit },
      joined,
    );
  }

  close(cancellationOf: (feed: Feed) => Question<'cancel'>, done: Done): void {
    const { consumer } = this;
    if (this.isListening) this.listenTo([]);
    const partings: [Address, Question<'cancel'> | Question<'unsubscribe'> | Question<'unwatch'>][] = [];
    for (const feed of this.feeds.values()) partings.push([feed.address, cancellationOf(feed)]);
    for (const topic of this.topics) partings.push([topic, { kind: 'unsubscribe' }]);
    if (this.isWatching) partings.push([REGISTRY, { kind: 'unwatch' }]);
    gather(
      partings,
      ([address, question], parted) => consumer.request(address, question, parted),
      (failure) => {
        const name = this.options.durableName;
        if (name === null) done(failure);
        else consumer.request(REGISTRY, { kind: 'deactivate', clientId: this.clientId, name }, () => done(failure));
      },
    );
  }

  private joinAll(routes: readonly Route[], done: Done): void {
    gather(routes, ({ address, destination }, joined) => this.join(address, !isQueue(destination), joined), done);
  }

  private watch(patterns: readonly Destination[], done: Done): void {
    this.isWatching = true;
    this.consumer.ask(REGISTRY, { kind: 'watch', patterns }, (outcome) => {
      // A match that has been deleted since is no fault of the subscription.
      if (outcome.failure) done(outcome.failure);
      else this.joinAll(outcome.value, () => done(null));
    });
  }

  private activate(name: string, done: Done): void {
    const { destinations, selector, noLocal, retroactive } = this.options;
    const definition = { clientId: this.clientId, name, destinations, selector, noLocal };
    this.consumer.ask(REGISTRY, { kind: 'activate', definition, retroactive }, (outcome) => {
      if (outcome.failure) done(outcome.failure);
      else gather(outcome.value, (holding, joined) => this.join(holding, false, joined), done);
    });
  }

  private listenForAdvisories(): void {
    const { destinations } = this.options;
    const topics = DESTINATION_TOPICS.filter((topic) => destinations.some((pattern) => covers(pattern, topic)));
    this.isListening = topics.length > 0 && this.consumer.context.settings.advisorySupport;
    if (this.isListening) this.listenTo(topics);
  }

  private listenTo(topics: readonly Destination[]): void {
    const { context, address } = this.consumer;
    context.send(stewardOf(context.shard), { kind: 'listenForDestinations', consumer: address, topics });
  }
}
