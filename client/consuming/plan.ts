import type { ConsumerId, ConsumerInfo, OpenWireDestination } from '../../protocols/openwire/codec/commands.js';
import type { ConsumeOptions } from '../api/options.js';
import { invalidOption, overlay } from '../options/checks.js';
import { invalidDestination, isTopic, targetOf } from '../options/destination.js';
import type { Settings } from '../options/settings.js';
import type { Channel } from '../wire/channel.js';
import { SESSION, UNNUMBERED } from '../wire/commands.js';

/** What a consumer is for. A `handler` is sure to settle each message that it is given. */
export type Role = 'consumer' | 'handler' | 'browser';

/** A consumer's options, from every level. */
export interface Plan {
  readonly role: Role;
  readonly label: string;
  readonly info: ConsumerInfo & { readonly consumerId: ConsumerId; readonly destination: OpenWireDestination };
  readonly redeliveryPolicy: Settings['redeliveryPolicy'];
  readonly nonBlockingRedelivery: boolean;
}

export function planOf(channel: Channel, role: Role, destination: string, given: ConsumeOptions): Plan {
  const { settings } = channel;
  const { wire, label, consumer } = targetOf(destination);
  const { durable = null } = given;
  if (role === 'browser' && isTopic(wire)) throw invalidDestination('Only a queue can be browsed');
  if (durable !== null && wire.kind !== 'Topic') throw invalidDestination('A durable subscription needs a topic://');
  if (durable !== null && settings.clientId === undefined) {
    throw invalidOption('A durable subscription needs a connection with a clientId');
  }

  const { prefetchPolicy: prefetch } = settings;
  const forTopic = durable === null ? prefetch.topicPrefetch : prefetch.durableTopicPrefetch;
  const forQueue = role === 'browser' ? prefetch.queueBrowserPrefetch : prefetch.queuePrefetch;
  const defaults = {
    selector: '',
    prefetchSize: isTopic(wire) ? forTopic : forQueue,
    maximumPendingMessageLimit: prefetch.maximumPendingMessageLimit,
    dispatchAsync: settings.dispatchAsync,
    noLocal: false,
    exclusive: settings.exclusiveConsumer && role !== 'browser',
    retroactive: settings.useRetroactiveConsumer,
    priority: 0,
    optimizeAcknowledge: settings.optimizeAcknowledge,
    nonBlockingRedelivery: settings.nonBlockingRedelivery,
  };
  const { optimizeAcknowledge, nonBlockingRedelivery, ...options } = overlay(defaults, consumer, given);
  return {
    role,
    label,
    nonBlockingRedelivery,
    redeliveryPolicy: overlay(settings.redeliveryPolicy, given.redeliveryPolicy),
    info: {
      kind: 'ConsumerInfo',
      ...UNNUMBERED,
      ...options,
      consumerId: {
        kind: 'ConsumerId',
        connectionId: channel.id.value,
        sessionId: SESSION,
        value: channel.nextSerial(),
      },
      destination: wire,
      browser: role === 'browser',
      // A browser strands nothing, and could not tell the end of a pull from the end of the queue.
      prefetchSize: Math.max(options.prefetchSize, role === 'browser' ? 1 : 0),
      selector: options.selector.trim() === '' ? null : options.selector,
      clientId: null,
      subscriptionName: durable,
      brokerPath: null,
      additionalPredicate: null,
      networkSubscription: false,
      optimizedAcknowledge: optimizeAcknowledge,
      noRangeAcks: false,
      networkConsumerPath: null,
    },
  };
}
