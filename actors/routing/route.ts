import { isQueue, type Destination } from '../../model/destination/destination.js';
import type { StoreId } from '../../model/store/store-id.js';
import type { QueueMail } from '../destination/queue-mail.js';
import type { TopicMail } from '../destination/topic-mail.js';
import type { Address } from '../system/address.js';

export interface RouteTo<Accepted> {
  readonly destination: Destination;
  readonly address: Address<Accepted>;
  /** 0 for a temporary destination, of which nothing is stored. */
  readonly id: StoreId;
  /** For a temporary destination, the id of its connection. */
  readonly owner: string | null;
}

export type Route = RouteTo<QueueMail> | RouteTo<TopicMail>;

/** A destination's name decides which kind of actor a shard agent starts for it. */
export function isQueueRoute(route: Route): route is RouteTo<QueueMail> {
  return isQueue(route.destination);
}

export function isTopicRoute(route: Route): route is RouteTo<TopicMail> {
  return !isQueue(route.destination);
}
