import { isHousekeeping } from '../../actors/advisories/topics.js';
import type { DurableListing } from '../../actors/operator/operator-mail.js';
import { REGISTRY } from '../../actors/system/address.js';
import type { BacklogReport, ConsumerReport } from '../../actors/system/reports.js';
import type { Destination } from '../../model/destination.js';
import { connectionIdOf } from '../../model/envelope.js';
import type { ConnectionView, ProducerView, SubscriptionView } from '../../model/views.js';
import type { Line } from '../../workers/line.js';

export async function listConnections(line: Line): Promise<ConnectionView[]> {
  return (await line.askEveryShard({ kind: 'listConnections' })).flat().map(({ view }) => view);
}

export async function listConsumers(line: Line, destination: Destination | null): Promise<ConsumerReport[]> {
  return (await line.askEveryShard({ kind: 'listConsumers', destination })).flat();
}

export async function listHoldings(line: Line, destination: Destination | null): Promise<BacklogReport[]> {
  const reports = await line.askEveryShard({ kind: 'listBacklogs', destination, only: 'holdings' });
  return reports.flat().filter((report) => report.kind === 'backlog');
}

/** A durable subscription's figures cover all its topics, as a consumer's do. */
export async function listSubscriptions(line: Line, destination: Destination | null): Promise<SubscriptionView[]> {
  const [consumers, durables] = await Promise.all([
    listConsumers(line, destination),
    line.ask(REGISTRY, { kind: 'listDurables', destination }),
  ]);
  const holdings = durables.length === 0 ? [] : await listHoldings(line, null);
  const holdingAt = new Map(holdings.map((holding) => [holding.address, holding]));
  const shown = consumers.filter(({ destinations }) => !isHousekeeping(destinations));
  const views = new Map(shown.map((report) => [report.address, consumerView(report)]));
  const durableViews = durables.map((durable) => {
    const own = durable.holdings.flatMap((address) => holdingAt.get(address) ?? []);
    const present = views.get(durable.consumer ?? 0);
    views.delete(durable.consumer ?? 0);
    return {
      ...(present ?? absentView(durable)),
      matched: own.reduce((sum, { waiting }) => sum + waiting, 0),
      retainedBytes: own.reduce((sum, { retainedBytes }) => sum + retainedBytes, 0),
      discarded: own.reduce((sum, { dropped }) => sum + dropped.expired + dropped.offline, 0),
    };
  });
  return [...views.values(), ...durableViews];
}

export async function listProducers(line: Line, only: Destination | null): Promise<ProducerView[]> {
  const [connections, backlogs] = await Promise.all([
    line.askEveryShard({ kind: 'listConnections' }),
    line.askEveryShard({ kind: 'listBacklogs', destination: only, only: 'blocked' }),
  ]);
  const views = new Map<string, ProducerView>();
  for (const { view, producers } of connections.flat()) {
    for (const { id, destinations } of producers) {
      views.set(id, { id, connectionId: view.id, clientId: view.clientId, destinations, blocked: null });
    }
  }
  for (const { destination, blocked } of backlogs.flat()) {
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
