import { isHousekeeping } from '../../actors/advisories/topics.js';
import type { DurableListing } from '../../actors/operator/operator-mail.js';
import { REGISTRY, type Address } from '../../actors/system/address.js';
import type { BacklogReport, ConsumerReport } from '../../actors/system/reports.js';
import type { Destination } from '../../model/destination.js';
import { connectionIdOf } from '../../model/envelope.js';
import type { ConnectionView, ProducerView, SubscriptionView } from '../../model/views.js';
import type { Line } from '../../workers/line.js';
import { allListed, forEachListed } from './pages.js';

interface Counts {
  matched: number;
  retainedBytes: number;
  discarded: number;
}

export async function listConnections(line: Line): Promise<ConnectionView[]> {
  const views: ConnectionView[] = [];
  await forEachListed(await line.askEveryShard({ kind: 'listConnections' }), ({ view }) => views.push(view));
  return views;
}

export async function listConsumers(line: Line, destination: Destination | null): Promise<ConsumerReport[]> {
  return allListed(await line.askEveryShard({ kind: 'listConsumers', destination }));
}

export async function listHoldings(line: Line, destination: Destination | null): Promise<BacklogReport[]> {
  const reports = await line.askEveryShard({ kind: 'listBacklogs', destination, only: 'holdings' });
  return (await allListed(reports)).filter((report) => report.kind === 'backlog');
}

/** A durable subscription's figures cover all its topics, as a consumer's do. */
export async function listSubscriptions(line: Line, destination: Destination | null): Promise<SubscriptionView[]> {
  const [consumers, durables] = await Promise.all([
    listConsumers(line, destination),
    line.ask(REGISTRY, { kind: 'listDurables', destination }),
  ]);
  const counts = await countsOf(line, durables);
  const shown = consumers.filter(({ destinations }) => !isHousekeeping(destinations));
  const views = new Map(shown.map((report) => [report.address, consumerView(report)]));
  const durableViews = durables.map((durable) => {
    const present = views.get(durable.consumer ?? 0);
    views.delete(durable.consumer ?? 0);
    return { ...(present ?? absentView(durable)), ...counts.get(durable) };
  });
  return [...views.values(), ...durableViews];
}

/** There may be a million holdings, so none of their reports is kept. */
async function countsOf(line: Line, durables: readonly DurableListing[]): Promise<Map<DurableListing, Counts>> {
  const counts = new Map(durables.map((durable) => [durable, { matched: 0, retainedBytes: 0, discarded: 0 }]));
  if (counts.size === 0) return counts;
  const countsAt = new Map<Address, Counts>();
  for (const [{ holdings }, own] of counts) for (const address of holdings) countsAt.set(address, own);
  const reports = await line.askEveryShard({ kind: 'listBacklogs', destination: null, only: 'holdings' });
  await forEachListed(reports, (report) => {
    if (report.kind !== 'backlog') return;
    const own = countsAt.get(report.address);
    if (own === undefined) return;
    own.matched += report.waiting;
    own.retainedBytes += report.retainedBytes;
    own.discarded += report.dropped.expired + report.dropped.offline;
  });
  return counts;
}

export async function listProducers(line: Line, only: Destination | null): Promise<ProducerView[]> {
  const [connections, backlogs] = await Promise.all([
    line.askEveryShard({ kind: 'listConnections' }),
    line.askEveryShard({ kind: 'listBacklogs', destination: only, only: 'blocked' }),
  ]);
  const views = new Map<string, ProducerView>();
  for (const { view, producers } of await allListed(connections)) {
    for (const { id, destinations } of producers) {
      views.set(id, { id, connectionId: view.id, clientId: view.clientId, destinations, blocked: null });
    }
  }
  for (const { destination, blocked } of await allListed(backlogs)) {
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
    lastAcknowledgedAt: report.pace.lastAcknowledgedAt,
    matched,
    retainedBytes: null,
    discarded,
    isSlow,
    offlineSince: null,
  };
}

function absentView({ record, offlineSince }: DurableListing): SubscriptionView {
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
