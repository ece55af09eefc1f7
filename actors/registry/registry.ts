import { Actor, type Done } from '../system/actor.js';
import { REGISTRY, STORE, threadOf } from '../system/address.js';
import type { Context } from '../system/context.js';
import type { Asker, Incoming } from '../system/mail.js';
import { Allocator } from './allocator.js';
import { ClientIds } from './client-ids.js';
import { Destinations } from './destinations.js';
import { DurableSubscriptions } from './durable-subscriptions.js';

/** The one owner of what must be unique in the whole broker. No message passes through it. */
export class Registry extends Actor {
  private readonly allocator = new Allocator();
  private readonly clientIds = new ClientIds(this);
  private readonly destinations: Destinations;
  private readonly durables: DurableSubscriptions;

  constructor(context: Context) {
    super(context, REGISTRY);
    this.destinations = new Destinations(this, this.allocator, (topic, done) => this.durables.topicAdded(topic, done));
    this.durables = new DurableSubscriptions(this, this.allocator, (patterns) => this.destinations.matching(patterns));
  }

  recover(done: Done): void {
    this.ask(STORE, { kind: 'catalog' }, (outcome) => {
      if (outcome.failure) return done(outcome.failure);
      const catalog = outcome.value;
      this.allocator.nextId = catalog.nextId;
      this.destinations.restore(catalog.destinations, () => this.durables.restore(catalog, done));
    });
  }

  receive(mail: Incoming): void {
    switch (mail.kind) {
      case 'register':
        return this.clientIds.register(mail);
      case 'unregister':
        return this.destinations.deleteTemporariesOf(mail.connectionId, () => {
          this.clientIds.release(mail.clientId);
          this.conclude(mail, null);
        });
      case 'create': {
        const owner = mail.owner === null ? null : { id: mail.owner, shard: threadOf(mail.from) };
        return this.destinations.create(mail.destination, owner, this.concluding(mail));
      }
      case 'delete':
        return this.destinations.delete(mail.destination, mail.owner, false, this.concluding(mail));
      case 'watch':
        return this.answer(mail, this.destinations.watch(mail.from, mail.patterns));
      case 'unwatch':
        this.destinations.unwatch(mail.from);
        return this.conclude(mail, null);
      case 'activate':
        return this.durables.activate(mail);
      case 'deactivate':
        this.durables.deactivate(mail);
        return this.conclude(mail, null);
      case 'deleteSubscription':
        return this.durables.delete(mail, this.concluding(mail));
      default:
        this.unexpected(mail);
    }
  }

  private concluding(request: Asker): Done {
    return (failure) => this.conclude(request, failure);
  }
}
