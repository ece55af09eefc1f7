import type { ConnectionView, DestinationView, Overview, SubscriptionView } from '../../model/admin/views.js';
import type { Destination } from '../../model/destination/destination.js';
import { NameTree } from '../../model/destination/name-tree.js';
import { RefusedError } from '../../model/errors.js';
import { allDestinations } from '../destination-listing.js';
import type { AdminHost } from '../host.js';

function once<Value>(find: () => Promise<Value>): () => Promise<Value> {
  let found: Promise<Value> | undefined;
  return () => (found ??= find());
}

/** The broker as one HTTP request sees it. Each part is fetched on first use, and only once. */
export class BrokerSnapshot {
  constructor(readonly host: AdminHost) {}

  readonly overview = once((): Promise<Overview> => this.host.broker().administration.overview());

  readonly destinations = once(() => allDestinations(this.host.broker().administration));

  readonly subscriptions = once((): Promise<SubscriptionView[]> => this.host.broker().administration.subscriptions());

  private readonly subscriptionTree = once(async () => {
    const tree = new NameTree<SubscriptionView>();
    for (const view of await this.subscriptions()) for (const name of view.destinations) tree.add(name, view);
    return tree;
  });

  private readonly connections = once(async () => {
    const all = await this.host.broker().administration.connections();
    return new Map<string | null, ConnectionView>(all.map((connection) => [connection.id, connection]));
  });

  async destination(destination: Destination): Promise<DestinationView | null> {
    try {
      return await this.host.broker().administration.destination(destination);
    } catch (error) {
      if (error instanceof RefusedError && error.code !== 'gone') return null;
      throw error;
    }
  }

  async subscriptionsTo(destination: Destination): Promise<SubscriptionView[]> {
    return (await this.subscriptionTree()).find(destination);
  }

  async connection(id: string | null): Promise<ConnectionView | undefined> {
    return (await this.connections()).get(id);
  }

  get isServing(): boolean {
    try {
      return this.host.broker().isServing;
    } catch (error) {
      if (error instanceof RefusedError) return false;
      throw error;
    }
  }
}
