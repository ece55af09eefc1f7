import type { BaseQueueMail } from '../destination/queue-mail.js';
import type { TopicMail } from '../destination/topic-mail.js';
import { isQueueRoute, type Route } from '../routing/route.js';
import type { Address } from '../system/address.js';
import type { DeliveryMail } from './delivery-mail.js';

/** A topic, which pushes its messages, or a queue, which waits for credit. */
export type ConsumerSource =
  | { readonly address: Address<TopicMail>; readonly pushes: true }
  | { readonly address: Address<BaseQueueMail>; readonly pushes: false };

export function consumerSourceOf(route: Route): ConsumerSource {
  return isQueueRoute(route) ? { address: route.address, pushes: false } : { address: route.address, pushes: true };
}

/** Mail to a consumer. */
export interface ConsumerMail extends DeliveryMail {
  attachSource: [ConsumerSource, null];
}
