import type { DurableListing, Examination, UncommittedSends } from '../../../actors/operator/operator-mail.js';
import { REGISTRY, SCHEDULER, stewardOf, STORE, type Address } from '../../../actors/system/address.js';
import type { BacklogReport, BlockedProducer, ConsumerReport, Limit } from '../../../actors/system/reports.js';
import { isQueue, type Destination } from '../../../model/destination.js';
import type { LaneSummary } from '../../../model/store-operations.js';
import type { DestinationView } from '../../../model/views.js';
import type { Line } from '../../../workers/line.js';
import { listConsumers } from '../clients.js';
import { describeDestination, listDestinations } from '../figures.js';
import { allListed } from '../pages.js';
import { addressOf, type Site } from '../site.js';

/** What one destination has of a limit: bytes or, of the temp store, messages. */
export interface Share {
  readonly destination: Destination;
  readonly amount: number;
}

export interface DurableFacts {
  readonly listing: DurableListing;
  readonly holding: BacklogReport;
}

/** All that a diagnosis goes by. */
export interface Facts {
  readonly now: number;
  readonly view: DestinationView;
  /** Browsers are left out. */
  readonly consumers: readonly ConsumerReport[];
  readonly uncommitted: readonly UncommittedSends[];
  readonly blocked: readonly BlockedProducer[];
  /** For each limit that blocks a producer, the largest first. */
  readonly shares: ReadonlyMap<Limit, readonly Share[]>;
  /** Of the queue, or of each holding that has messages with a consumer or a transaction. */
  readonly examinations: ReadonlyMap<Address, Examination>;
  readonly durables: readonly DurableFacts[];
  /** Where a composite destination or a virtual topic passes its messages on to. */
  readonly forwards: readonly Destination[];
  /** When a message last asked in vain for a delay, if one has. */
  readonly delayIgnoredAt: number | null;
  readonly store: { readonly usedBytes: number; readonly limitBytes: number };
}

export async function gatherFacts(site: Site, line: Line, destination: Destination): Promise<Facts> {
  const address = await addressOf(line, destination);
  const [view, consumers, uncommitted, reports, listings, forwards, delayIgnoredAt] = await Promise.all([
    describeDestination(site, line, destination),
    listConsumers(line, destination),
    line.ask(address, { kind: 'listUncommitted' }),
    line.askEveryShard({ kind: 'listBacklogs', destination, only: null }).then(allListed),
    isQueue(destination) ? [] : line.ask(REGISTRY, { kind: 'listDurables', destination }),
    line.ask(stewardOf(0), { kind: 'listForwards', destination }),
    line.ask(SCHEDULER, { kind: 'findIgnoredDelay', destination }),
  ]);
  const blocked = reports.flatMap((report) => report.blocked);
  const backlogs = reports.filter((report) => report.kind === 'backlog');
  const examined = backlogs.filter(({ inFlight }) => isQueue(destination) || inFlight > 0);
  const limits = [...new Set(blocked.map(({ limit }) => limit))];
  const [examinations, shares, { now, usage }] = await Promise.all([
    Promise.all(examined.map(async (it) => [it.address, await line.ask(it.address, { kind: 'examine' })] as const)),
    Promise.all(limits.map(async (limit) => [limit, await sharesOf(site, line, limit, view)] as const)),
    line.ask(stewardOf(0), { kind: 'vitals' }),
  ]);
  return {
    now,
    view,
    consumers: consumers.filter(({ subject }) => !subject.browser),
    uncommitted,
    blocked,
    shares: new Map(shares),
    examinations: new Map(examinations),
    durables: durableFactsOf(listings, backlogs),
    forwards,
    delayIgnoredAt,
    store: { usedBytes: usage.store, limitBytes: site.limits.store },
  };
}

function durableFactsOf(listings: readonly DurableListing[], holdings: readonly BacklogReport[]): DurableFacts[] {
  const holdingAt = new Map(holdings.map((holding) => [holding.address, holding]));
  return listings.flatMap((listing) =>
    listing.holdings.flatMap((address) => holdingAt.get(address) ?? []).map((holding) => ({ listing, holding })),
  );
}

async function sharesOf(site: Site, line: Line, limit: Limit, own: DestinationView): Promise<Share[]> {
  let shares: Share[];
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
