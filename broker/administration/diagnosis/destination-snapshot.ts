import type { DurableSubscriptionInfo, DispatchAnalysis, UncommittedSends } from '../../../actors/admin/admin-mail.js';
import type { Address } from '../../../actors/system/address.js';
import type { BacklogReport, BlockedProducer, ConsumerReport, Limit } from '../../../actors/system/reports.js';
import { isQueue, type Destination } from '../../../model/destination/destination.js';
import type { LaneSummary } from '../../../model/store/store-operations.js';
import type { DestinationView } from '../../../model/admin/views.js';
import type { AdminChannel } from '../../../workers/ipc/admin-channel.js';
import { listConsumers } from '../clients.js';
import { describeDestination, listDestinations } from '../statistics.js';
import { allPagedItems } from '../pages.js';
import { locateDestination, type AdminContext } from '../admin-context.js';
import { REGISTRY } from '../../../actors/registry/registry-mail.js';
import { SCHEDULER } from '../../../actors/scheduler/scheduler-mail.js';
import { shardAgentOf } from '../../../actors/shard-agent-mail.js';
import { STORE } from '../../../actors/system/store-mail.js';

/** What one destination has of a limit: bytes or, of the temp store, messages. */
export interface LimitShare {
  readonly destination: Destination;
  readonly amount: number;
}

export interface DurableSnapshot {
  readonly listing: DurableSubscriptionInfo;
  readonly subscriptionQueue: BacklogReport;
}

/** All that a diagnosis goes by. */
export interface DestinationSnapshot {
  readonly now: number;
  readonly view: DestinationView;
  /** Browsers are left out. */
  readonly consumers: readonly ConsumerReport[];
  readonly uncommitted: readonly UncommittedSends[];
  readonly blocked: readonly BlockedProducer[];
  /** For each limit that blocks a producer, the largest first. */
  readonly shares: ReadonlyMap<Limit, readonly LimitShare[]>;
  /** Of the queue, or of each subscription queue that has messages with a consumer or a transaction. */
  readonly analyses: ReadonlyMap<Address, DispatchAnalysis>;
  readonly durables: readonly DurableSnapshot[];
  /** Where a composite destination or a virtual topic passes its messages on to. */
  readonly forwards: readonly Destination[];
  /** When a message last asked in vain for a delay, if one has. */
  readonly delayIgnoredAt: number | null;
  readonly store: { readonly usedBytes: number; readonly limitBytes: number };
}

export async function takeDestinationSnapshot(
  site: AdminContext,
  line: AdminChannel,
  destination: Destination,
): Promise<DestinationSnapshot> {
  const { address } = await locateDestination(line, destination);
  const [view, consumers, uncommitted, reports, listings, forwards, delayIgnoredAt] = await Promise.all([
    describeDestination(site, line, destination),
    listConsumers(line, destination),
    line.ask(address, { kind: 'listUncommitted' }),
    line.askEveryShard({ kind: 'listBacklogs', destination, only: null }).then(allPagedItems),
    isQueue(destination) ? [] : line.ask(REGISTRY, { kind: 'listDurables', destination }),
    line.ask(shardAgentOf(0), { kind: 'listForwards', destination }),
    line.ask(SCHEDULER, { kind: 'findIgnoredDelay', destination }),
  ]);
  const blocked = reports.flatMap((report) => report.blocked);
  const backlogs = reports.filter((report) => report.kind === 'backlog');
  const examined = backlogs.filter(({ inFlight }) => isQueue(destination) || inFlight > 0);
  const limits = [...new Set(blocked.map(({ limit }) => limit))];
  const [analyses, shares, { now, usage }] = await Promise.all([
    Promise.all(
      examined.map(async (it) => [it.address, await line.ask(it.address, { kind: 'analyzeDispatch' })] as const),
    ),
    Promise.all(limits.map(async (limit) => [limit, await sharesOf(site, line, limit, view)] as const)),
    line.ask(shardAgentOf(0), { kind: 'brokerStatus' }),
  ]);
  return {
    now,
    view,
    consumers: consumers.filter(({ subject }) => !subject.browser),
    uncommitted,
    blocked,
    shares: new Map(shares),
    analyses: new Map(analyses),
    durables: durableFactsOf(listings, backlogs),
    forwards,
    delayIgnoredAt,
    store: { usedBytes: usage.store, limitBytes: site.limits.store },
  };
}

function durableFactsOf(
  listings: readonly DurableSubscriptionInfo[],
  subscriptionQueues: readonly BacklogReport[],
): DurableSnapshot[] {
  const subscriptionQueueAt = new Map<Address, BacklogReport>(
    subscriptionQueues.map((subscriptionQueue) => [subscriptionQueue.address, subscriptionQueue]),
  );
  return listings.flatMap((listing) =>
    listing.subscriptionQueues
      .flatMap((address) => subscriptionQueueAt.get(address) ?? [])
      .map((subscriptionQueue) => ({ listing, subscriptionQueue })),
  );
}

async function sharesOf(
  site: AdminContext,
  line: AdminChannel,
  limit: Limit,
  own: DestinationView,
): Promise<LimitShare[]> {
  let shares: LimitShare[];
  if (limit === 'storeUsage' || limit === 'diskSpace') {
    const { destinations } = await line.ask(STORE, { kind: 'catalog' });
    shares = destinations.map(({ destination, lanes }) => ({ destination, amount: bytesIn(lanes) }));
  } else {
    const views = limit === 'memoryLimit' ? [own] : await listDestinations(site, line, null);
    const figure = limit === 'tempUsage' ? 'spilled' : 'memoryBytes';
    shares = Array.from(views, (view) => ({ destination: view.destination, amount: view[figure] }));
  }
  return shares.filter(({ amount }) => amount > 0).toSorted((a, b) => b.amount - a.amount);
}

function bytesIn(lanes: readonly LaneSummary[]): number {
  return lanes.reduce((sum, { bytes }) => sum + bytes, 0);
}
