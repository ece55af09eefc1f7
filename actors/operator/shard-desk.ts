import { isQueue, type Destination } from '../../model/destination.js';
import { covers } from '../../model/wildcard.js';
import { addReport, addTally, cellsOf, emptyRow, type Row } from '../statistics/rows.js';
import type { Actor } from '../system/actor.js';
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
      const usage = { memory: memory.total, store: disk.storeBytes, temp: disk.tempBytes };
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
      return steward.answer(request, backlogsOf(steward, request.destination).filter(isWanted));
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

function backlogsOf({ context }: Actor, destination: Destination | null): (BacklogReport | TopicReport)[] {
  const address = destination !== null && isQueue(destination) ? context.routes.get(destination)?.address : undefined;
  // A topic's holdings are in no table of this shard, so they have to be searched for.
  const reports = address === undefined ? context.reports() : context.reports([address]);
  return reports.filter(isBacklog).filter((report) => destination === null || report.destination === destination);
}

function connectionsOf({ context }: Actor): ConnectionReport[] {
  return context.reports().filter((report) => report.kind === 'connection');
}

function totalsOf({ context }: Actor): Answer<'totals'> {
  const row = { ...context.tallies.departed };
  let connections = 0;
  for (const report of context.reports()) {
    if (isBacklog(report)) addReport(row, report);
    else if (report.kind === 'connection') connections++;
  }
  for (const tally of context.tallies.all()) addTally(row, tally);
  return { cells: cellsOf(row), connections };
}

function takeCensus(steward: Actor, request: Request<'census'>): void {
  const reports = backlogsOf(steward, request.destination);
  const unsure = reports.filter((report) => report.kind === 'backlog').filter((report) => !report.isOldestKnown);
  if (unsure.length === 0) return steward.answer(request, rowsOf(steward, reports, request.destination));
  findAges(steward, unsure, () =>
    steward.answer(request, rowsOf(steward, backlogsOf(steward, request.destination), request.destination)),
  );
}

function findAges(steward: Actor, unsure: BacklogReport[], then: () => void): void {
  let reading = 0;
  let hasEnded = false;
  const end = (): void => {
    hasEnded = true;
    timer.cancel();
    then();
  };
  const timer = steward.context.after(AGE_PATIENCE_MS, end);
  const readMore = (): void => {
    for (const { address } of unsure.splice(-(AGE_READS_AT_ONCE - reading))) {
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

function rowsOf(
  { context }: Actor,
  reports: readonly (BacklogReport | TopicReport)[],
  only: Destination | null,
): Answer<'census'> {
  const rows = new Map<Destination, Row>();
  const rowFor = (destination: Destination): Row => {
    const row = rows.get(destination) ?? emptyRow();
    rows.set(destination, row);
    return row;
  };
  for (const report of reports) addReport(rowFor(report.destination), report);
  for (const tally of only === null ? context.tallies.all() : [context.tallies.find(only)]) {
    if (tally?.destination) addTally(rowFor(tally.destination), tally);
  }
  return [...rows].map(([destination, row]) => [destination, cellsOf(row)]);
}
