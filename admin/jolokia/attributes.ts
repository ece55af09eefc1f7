// The MBean attributes, under ActiveMQ's names. An attribute that Millrace has no true value for is left out.
import type { DestinationView, Overview, SubscriptionView, UsageView } from '../../model/admin/views.js';
import { isTemporary, type DestinationKind } from '../../model/destination/destination.js';
import { forEachInTurns } from '../../model/in-turns.js';
import { policyFor } from '../../model/settings/policy-map.js';
import type { Policy } from '../../model/settings/settings.js';
import { VERSION } from '../../model/version.js';
import type { BrokerSnapshot } from './broker-snapshot.js';
import { destinationKeys, subscriptionKeys, targetOf } from './mbean-names.js';
import { formatObjectName, type KeyProperties } from './object-name.js';

/** Reads an attribute as a JSON value, or as a promise of that value. */
export type Attribute<View> = (view: View, snapshot: BrokerSnapshot) => unknown;
export type Attributes<View> = Readonly<Record<string, Attribute<View>>>;

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

function percentOf({ usedBytes, limitBytes }: UsageView): number {
  return limitBytes ? Math.floor((usedBytes * 100) / limitBytes) : 0;
}

function referenceTo(keys: KeyProperties): object {
  return { objectName: formatObjectName(keys, true) };
}

function describeDuration(milliseconds: number): string {
  const whole = (unit: string, size: number, within = Infinity): string => {
    const count = Math.floor((milliseconds % within) / size);
    return `${count} ${unit}${count === 1 ? '' : 's'}`;
  };
  if (milliseconds >= DAY) return `${whole('day', DAY)} ${whole('hour', HOUR, DAY)}`;
  if (milliseconds >= HOUR) return `${whole('hour', HOUR)} ${whole('minute', MINUTE, HOUR)}`;
  return milliseconds >= MINUTE ? whole('minute', MINUTE) : `${(milliseconds / 1000).toFixed(3)} seconds`;
}

function ofOverview(read: (overview: Overview) => unknown): Attribute<null> {
  return async (_, snapshot) => read(await snapshot.overview());
}

function destinationsOf(kind: DestinationKind): Attribute<null> {
  return async (_, snapshot) => {
    const references: object[] = [];
    await forEachInTurns(await snapshot.destinations(), (view) => {
      if (view.kind === kind) references.push(referenceTo(destinationKeys(view, snapshot)));
    });
    return references;
  };
}

function subscribersOf(kind: DestinationKind, category: 'plain' | 'active' | 'offline' = 'plain'): Attribute<null> {
  const categoryOf = ({ durableName, consumerId }: SubscriptionView): typeof category => {
    if (durableName === null) return 'plain';
    return consumerId === null ? 'offline' : 'active';
  };
  return async (_, snapshot) =>
    (await snapshot.subscriptions())
      .filter((view) => targetOf(view).kind === kind && categoryOf(view) === category)
      .map((view) => referenceTo(subscriptionKeys(view, snapshot)));
}

/** ActiveMQ counts no messages in a topic. Its durable subscriptions have them, as `PendingQueueSize`. */
function sizeOf({ kind, depth }: DestinationView): number {
  return kind.endsWith('queue') ? depth : 0;
}

export const BROKER: Attributes<null> = {
  BrokerName: (_, { host }) => host.settings.brokerName,
  BrokerId: ofOverview(({ brokerId }) => brokerId),
  BrokerVersion: () => VERSION,
  Slave: (_, snapshot) => !snapshot.isServing,
  Persistent: (_, { host }) => host.settings.persistent,
  StatisticsEnabled: () => true,
  Uptime: ofOverview(({ now, startedAt }) => describeDuration(now - startedAt)),
  UptimeMillis: ofOverview(({ now, startedAt }) => now - startedAt),
  VMURL: (_, { host }) => `vm://${host.settings.brokerName}`,
  TransportConnectors: async (_, snapshot) => {
    const { uris } = await snapshot.overview();
    return Object.fromEntries(snapshot.host.settings.connectors.map(({ name }, index) => [name, uris[index]]));
  },
  CurrentConnectionsCount: ofOverview(({ connections }) => connections),
  TotalMessageCount: async (_, snapshot) => {
    let total = 0;
    await forEachInTurns(await snapshot.destinations(), (view) => (total += sizeOf(view)));
    return total;
  },
  TotalEnqueueCount: ofOverview(({ totals }) => totals.enqueued),
  TotalDequeueCount: ofOverview(({ totals }) => totals.dequeued),
  TotalConsumerCount: ofOverview(({ totals }) => totals.consumers),
  TotalProducerCount: ofOverview(({ totals }) => totals.producers),
  MemoryLimit: ofOverview(({ usage }) => usage.memory.limitBytes ?? 0),
  MemoryPercentUsage: ofOverview(({ usage }) => percentOf(usage.memory)),
  StoreLimit: ofOverview(({ usage }) => usage.store.limitBytes ?? 0),
  StorePercentUsage: ofOverview(({ usage }) => percentOf(usage.store)),
  TempLimit: ofOverview(({ usage }) => usage.temp.limitBytes ?? 0),
  TempPercentUsage: ofOverview(({ usage }) => percentOf(usage.temp)),
  // Scheduled messages are in the one store.
  JobSchedulerStoreLimit: ofOverview(({ usage }) => usage.store.limitBytes ?? 0),
  JobSchedulerStorePercentUsage: ofOverview(({ usage }) => percentOf(usage.store)),
  Queues: destinationsOf('queue'),
  Topics: destinationsOf('topic'),
  TemporaryQueues: destinationsOf('temp-queue'),
  TemporaryTopics: destinationsOf('temp-topic'),
  QueueSubscribers: subscribersOf('queue'),
  TopicSubscribers: subscribersOf('topic'),
  TemporaryQueueSubscribers: subscribersOf('temp-queue'),
  TemporaryTopicSubscribers: subscribersOf('temp-topic'),
  DurableTopicSubscribers: subscribersOf('topic', 'active'),
  InactiveDurableTopicSubscribers: subscribersOf('topic', 'offline'),
};

export const HEALTH: Attributes<null> = {
  CurrentStatus: (_, snapshot) => (snapshot.isServing ? 'Good' : 'Not serving clients'),
};

function ofPolicy(name: keyof Policy): Attribute<DestinationView> {
  return ({ destination }, { host }) => policyFor(host.settings, destination)[name];
}

export const DESTINATION: Attributes<DestinationView> = {
  Name: (view) => view.name,
  QueueSize: sizeOf,
  EnqueueCount: (view) => view.enqueued,
  DispatchCount: (view) => view.dispatched,
  DequeueCount: (view) => view.dequeued,
  InFlightCount: (view) => view.inFlight,
  ExpiredCount: (view) => view.dropped.expired,
  // ActiveMQ's count includes offline durable subscribers.
  ConsumerCount: async ({ destination, consumers, durableSubscriptions }, snapshot) =>
    durableSubscriptions === 0 ? consumers : (await snapshot.subscriptionsTo(destination)).length,
  ProducerCount: (view) => view.producers,
  // Millrace has no networks of brokers, and no way to pause a queue.
  ForwardCount: () => 0,
  Paused: () => false,
  DLQ: (view) => view.isDeadLetterQueue,
  MemoryUsageByteCount: (view) => view.memoryBytes,
  MemoryLimit: (view) => view.memoryLimitBytes ?? 0,
  MemoryPercentUsage: (view) => percentOf({ usedBytes: view.memoryBytes, limitBytes: view.memoryLimitBytes }),
  AverageMessageSize: (view) => Math.round(view.averageMessageBytes),
  AverageEnqueueTime: (view) => view.averageWait,
  MinEnqueueTime: (view) => Math.round(view.shortestWait),
  MaxEnqueueTime: (view) => Math.round(view.longestWait),
  ProducerFlowControl: ofPolicy('producerFlowControl'),
  PrioritizedMessages: ofPolicy('prioritizedMessages'),
  AlwaysRetroactive: ofPolicy('alwaysRetroactive'),
  Subscriptions: async ({ destination }, snapshot) =>
    (await snapshot.subscriptionsTo(destination)).map((view) => referenceTo(subscriptionKeys(view, snapshot))),
};

export const SUBSCRIPTION: Attributes<SubscriptionView> = {
  ClientId: (view) => view.clientId,
  ConnectionId: (view) => view.connectionId ?? 'NOTSET',
  UserName: async (view, snapshot) => (await snapshot.connection(view.connectionId))?.userName ?? null,
  SubscriptionName: (view) => view.durableName,
  DestinationName: (view) => targetOf(view).name,
  DestinationQueue: (view) => targetOf(view).kind.endsWith('queue'),
  DestinationTopic: (view) => targetOf(view).kind.endsWith('topic'),
  DestinationTemporary: (view) => view.destinations.some(isTemporary),
  Selector: (view) => view.selector,
  Active: (view) => view.consumerId !== null,
  Durable: (view) => view.durableName !== null,
  Exclusive: (view) => view.exclusive,
  Network: () => false,
  Priority: (view) => view.priority,
  PrefetchSize: (view) => view.prefetch,
  SlowConsumer: (view) => view.isSlow,
  PendingQueueSize: (view) => view.matched,
  DispatchedQueueSize: (view) => view.unacknowledged,
  MessageCountAwaitingAcknowledge: (view) => view.unacknowledged,
  EnqueueCounter: (view) => view.dispatched + view.matched + view.discarded,
  DispatchedCounter: (view) => view.dispatched,
  DequeueCounter: (view) => view.dispatched - view.unacknowledged,
  ConsumedCount: (view) => view.dispatched - view.unacknowledged,
  DiscardedCount: (view) => view.discarded,
};
