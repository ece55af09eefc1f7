import { isTempDestinationAdvisory } from '../../actors/advisories/topics.js';
import type { DurableSubscriptionInfo } from '../../actors/admin/admin-mail.js';
import type { Address } from '../../actors/system/address.js';
import type { BacklogReport, ConsumerReport } from '../../actors/system/reports.js';
import type { Destination } from '../../model/destination/destination.js';
import { connectionIdOf } from '../../model/message/envelope.js';
import type { ConnectionView, ProducerView, SubscriptionView } from '../../model/admin/views.js';
import type { AdminChannel } from '../../workers/ipc/admin-channel.js';
import { allPagedItems, forEachPagedItem } from './pages.js';
import { REGISTRY } from '../../actors/registry/registry-mail.js';

interface Counts {
  matched: number;
  retainedBytes: number;
  discarded: number;
}

export async function listConnections(line: AdminChannel): Promise<ConnectionView[]> {
  const views: ConnectionView[] = [];
  await forEachPagedItem(await line.askEveryShard({ kind: 'listConnections' }), ({ view }) => views.push(view));
  return views;
}

export async function listConsumers(line: AdminChannel, destination: Destination | null): Promise<ConsumerReport[]> {
  return allPagedItems(await line.askEveryShard({ kind: 'listConsumers', destination }));
}

export async function listSubscriptionQueues(
  line: AdminChannel,
  destination: Destination | null,
): Promise<BacklogReport[]> {
  const reports = await line.askEveryShard({ kind: 'listBacklogs', destination, only: 'subscriptionQueues' });
  return (await allPagedItems(reports)).filter((report) => report.kind === 'backlog');
}

/** A durable subscription's figures cover all its topics, as a consumer's do. */
export async function listSubscriptions(
  line: AdminChannel,
  destination: Destination | null,
): Promise<SubscriptionView[]> {
  const [consumers, durables] = await Promise.all([
    listConsumers(line, destination),
    line.ask(REGISTRY, { kind: 'listDurables', destination }),
  ]);
  const counts = await countsOf(line, durables);
  const shown = consumers.filter(({ destinations }) => !isTempDestinationAdvisory(destinations));
  const views = new Map(shown.map((report) => [report.address, consumerView(report)]));
  const durableViews = durables.map((durable) => {
    const { consumer } = durable;
    const present = consumer === null ? undefined : views.get(consumer);
    if (consumer !== null) views.delete(consumer);
    return { ...(present ?? absentView(durable)), ...counts.get(durable) };
  });
  return [...views.values(), ...durableViews];
}

/** There may be a million subscription queues, so none of their reports is kept. */
async function countsOf(
  line: AdminChannel,
  durables: readonly DurableSubscriptionInfo[],
): Promise<Map<DurableSubscriptionInfo, Counts>> {
  const counts = new Map(durables.map((durable) => [durable, { matched: 0, retainedBytes: 0, discarded: 0 }]));
  if (counts.size === 0) return counts;
  const countsAt = new Map<Address, Counts>();
  for (const [{ subscriptionQueues }, own] of counts)
    for (const address of subscriptionQueues) countsAt.set(address, own);
  const reports = await line.askEveryShard({ kind: 'listBacklogs', destination: null, only: 'subscriptionQueues' });
  await forEachPagedItem(reports, (report) => {
    if (report.kind !== 'backlog') return;
    const own = countsAt.get(report.address);
    if (own === undefined) return;
    own.matched += report.waiting;
    own.retainedBytes += report.retainedBytes;
    own.discarded += report.dropped.expired + report.dropped.offline;
  });
  return counts;
}

export async function listProducers(line: AdminChannel, only: Destination | null): Promise<ProducerView[]> {
  const [connections, backlogs] = await Promise.all([
    line.askEveryShard({ kind: 'listConnections' }),
    line.askEveryShard({ kind: 'listBacklogs', destination: only, only: 'blocked' }),
  ]);
  const views = new Map<string, ProducerView>();
  for (const { view, producers } of await allPagedItems(connections)) {
    for (const { id, destinations } of producers) {
      views.set(id, { id, connectionId: view.id, clientId: view.clientId, destinations, blocked: null });
    }
  }
  for (const { destination, blocked } of await allPagedItems(backlogs)) {
    for (const producer of blocked) {
      const { producerId: id, clientId } = producer;
      const known = views.get(id) ?? { id, connectionId: connectionIdOf(id), clientId, destinations: [] };
      views.set(id, { ...known, blocked: { ...producer, destination } });
    }
  }
  return [...views.values()].filter(
    ({ destinations, blocked }) => only === null || blocked !== null || destinations.includes(only),
  );
}

function consumerView(report: ConsumerReport): SubscriptionView {
  const { clientId, durableName, destinations, selector, browser, exclusive, priority } = report.subject;
  const { prefetch, dispatched, unacknowledged, matched, discarded, isSlow } = report;
  return {
    consumerId: report.id,
    connectionId: report.connectionId,
    clientId,
    durableName,
    destinations,
    selector,
    browser,
    exclusive,
    priority,
    prefetch,
    dispatched,
    unacknowledged,
    lastAcknowledgedAt: report.activity.lastAcknowledgedAt,
    matched,
    retainedBytes: null,
    discarded,
    isSlow,
    offlineSince: null,
  };
}

function absentView({ record, offlineSince }: DurableSubscriptionInfo): SubscriptionView {
  return {
    consumerId: null,
    connectionId: null,
    clientId: record.clientId,
    durableName: record.name,
    destinations: record.destinations,
    selector: record.selector,
    browser: false,
    exclusive: false,
    priority: 0,
    prefetch: 0,
    dispatched: 0,
    unacknowledged: 0,
    lastAcknowledgedAt: null,
    matched: 0,
    retainedBytes: 0,
    discarded: 0,
    isSlow: false,
    offlineSince,
  };
}
