import { isQueue, type Destination } from '../../model/destination.js';
import { covers } from '../../model/wildcard.js';
import { addReport, addTally, cellsOf, emptyRow } from '../statistics/rows.js';
import type { Actor } from '../system/actor.js';
import type { Address } from '../system/address.js';
import type { Answer, Request } from '../system/mail.js';
import type { BacklogReport, ConnectionReport, Report, TopicReport } from '../system/reports.js';
import { Submission } from './submission.js';

/** A census waits this long for the ages of messages that are only on disk, and then makes do with what is known. */
const AGE_PATIENCE_MS = 400;
/** So many backlogs read their oldest message at a time, as each may be large. */
const AGE_READS_AT_ONCE = 64;

export type DeskRequest = Request<
  | 'vitals'
  | 'census'
  | 'totals'
  | 'listBacklogs'
  | 'listConsumers'
  | 'listConnections'
  | 'disconnect'
  | 'listForwards'
  | 'submit'
>;

/** Answers an operator's questions about one shard, in its steward's name. */
export function serveOperator(steward: Actor, request: DeskRequest): void {
  const { context } = steward;
  switch (request.kind) {
    case 'vitals': {
      const { brokerId, uris, memory, disk } = context;
      const usage = { memory: memory.used, store: disk.storeBytes, temp: disk.tempBytes };
      return steward.answer(request, { brokerId, uris, usage, now: context.now() });
    }
    case 'census':
      return takeCensus(steward, request);
    case 'totals':
      return steward.answer(request, totalsOf(steward));
    case 'listBacklogs': {
      const isWanted = (report: BacklogReport | TopicReport): boolean => {
        if (request.only === 'blocked') return report.blocked.length > 0;
        return request.only === null || (report.kind === 'backlog' && report.subscription !== null);
      };
      const wanted: (BacklogReport | TopicReport)[] = [];
      eachBacklog(steward, request.destination, (report) => {
        if (isWanted(report)) wanted.push(report);
      });
      return steward.answer(request, wanted);
    }
    case 'listConsumers': {
      const { destination } = request;
      const consumers = context.reports().filter((report) => report.kind === 'consumer');
      return steward.answer(
        request,
        consumers.filter(({ destinations }) => concerns(destinations, destination)),
      );
    }
    case 'listConnections':
      return steward.answer(request, connectionsOf(steward));
    case 'disconnect': {
      const found = connectionsOf(steward).filter(({ view }) => view.id === request.connectionId);
      for (const { address } of found) context.send(address, { kind: 'evict', reason: request.reason });
      return steward.answer(request, found.length > 0);
    }
    case 'listForwards':
      return steward.answer(request, context.forwarding.targetsOf(request.destination));
    case 'submit':
      return new Submission(context, request).start();
  }
}

/** Whether any of these names or patterns matches. A `destination` of null stands for all. */
export function concerns(patterns: readonly Destination[], destination: Destination | null): boolean {
  return destination === null || patterns.some((pattern) => covers(pattern, destination));
}

function isBacklog(report: Report): report is BacklogReport | TopicReport {
  return report.kind === 'backlog' || report.kind === 'topic';
}

function eachBacklog(
  { context }: Actor,
  only: Destination | null,
  visit: (report: BacklogReport | TopicReport) => void,
): void {
  const consider = (report: Report): void => {
    if (isBacklog(report) && (only === null || report.destination === only)) visit(report);
  };
  const address = only !== null && isQueue(only) ? context.routes.get(only)?.address : undefined;
  // A topic's holdings are in no table of this shard, so they have to be searched for.
  if (address === undefined) context.eachReport(consider);
  else context.reports([address]).forEach(consider);
}

function connectionsOf({ context }: Actor): ConnectionReport[] {
  return context.reports().filter((report) => report.kind === 'connection');
}

function totalsOf({ context }: Actor): Answer<'totals'> {
  const row = { ...context.tallies.departed };
  let connections = 0;
  context.eachReport((report) => {
    if (isBacklog(report)) addReport(row, report);
    else if (report.kind === 'connection') connections++;
  });
  for (const tally of context.tallies.all()) addTally(row, tally);
  return { cells: cellsOf(row), connections };
}

function takeCensus(steward: Actor, request: Request<'census'>): void {
  const { rows, unsure } = countOnce(steward, request.destination);
  if (unsure.length === 0) return steward.answer(request, rows);
  findAges(steward, unsure, () => steward.answer(request, countOnce(steward, request.destination).rows));
}

function findAges(steward: Actor, unsure: Address[], then: () => void): void {
  let reading = 0;
  let hasEnded = false;
  const end = (): void => {
    hasEnded = true;
    timer.cancel();
    then();
  };
  const timer = steward.context.after(AGE_PATIENCE_MS, end);
  const readMore = (): void => {
    for (const address of unsure.splice(-(AGE_READS_AT_ONCE - reading))) {
      reading++;
      steward.request(address, { kind: 'findOldest' }, () => {
        reading--;
        if (!hasEnded) readMore();
      });
    }
    if (reading === 0) end();
  };
  readMore();
}

/** `unsure` has the backlogs that do not know the age of their oldest message. */
function countOnce(steward: Actor, only: Destination | null): { rows: Answer<'census'>; unsure: Address[] } {
  const { tallies } = steward.context;
  const rows: [Destination, number[]][] = [];
  const unsure: Address[] = [];
  eachBacklog(steward, only, (report) => {
    rows.push([report.destination, cellsOf(addReport(emptyRow(), report))]);
    if (report.kind === 'backlog' && !report.isOldestKnown) unsure.push(report.address);
  });
  for (const tally of only === null ? tallies.all() : [tallies.find(only)]) {
    if (!tally?.destination) continue;
    const cells = cellsOf(addTally(emptyRow(), tally));
    if (cells.length > 0) rows.push([tally.destination, cells]);
  }
  return { rows, unsure };
}
