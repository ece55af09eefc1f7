// What has to hold when the broker has done all that it can, and every request but a parked send has its answer.
import type { BacklogReport, ConsumerReport } from '../../../actors/system/reports.js';
import { MEMORY_RESERVE_SHARE } from '../../../model/limits.js';
import type { DestinationView } from '../../../model/admin/views.js';
import type { SimulatedConsumer } from '../clients/simulated-consumer.js';
import { subscriptionQueue, homeOf, isTopic, type MessageLocation } from '../destinations.js';
import type { Simulation } from '../simulation.js';
import type { MessageCopy } from './records.js';
import { violated } from './violation.js';

export function checkQuiescent(simulation: Simulation) {
  const { model, broker, coverage } = simulation;
  const readers = simulation.readers.filter(({ isClosing: isLeaving }) => !isLeaving);
  const reports = broker.reports();
  const present = model.copies.filter((copy) => !copy.isGone);
  for (const { claim } of present) {
    if (claim?.transaction === null) model.checkSettled(claim, 'no-return', 'the broker is at rest');
  }
  const certain = present.filter((copy) => model.isSurelyThere(copy));
  for (const copy of certain) checkNotStuck(copy, readers);

  const depths = simulation.audit.storeContents.depths();
  const unreported = new Set(certain.filter(({ isStored }) => !isStored).map(({ place }) => place));
  for (const place of depths.keys()) unreported.add(place);
  for (const report of reports) {
    if (report.kind !== 'backlog') continue;
    const place =
      report.subscription === null ? report.destination : subscriptionQueue(report.subscription, report.destination);
    unreported.delete(place);
    checkDepth(simulation, report, place, depths.get(place) ?? 0, present, certain);
    checkCounters(simulation, report, place, readers);
    checkRetained(simulation, report, place, depths.get(place) ?? 0);
    checkNotBlockedByOthers(simulation, report);
  }
  for (const place of unreported) violated('durability', `${place} has messages, but the broker does not know it`);

  const consumers = reports.filter((report) => report.kind === 'consumer');
  if (consumers.length !== readers.length) violated('counters', `${consumers.length} consumers for ${readers.length}`);
  for (const reader of readers) {
    if (reader.pull === 'brief') violated('liveness', `the pull of ${reader.name} has no answer`);
    const report = consumers.find(({ id }) => id === reader.name);
    if (report && reader.hasRoom) checkNothingWasMissed(simulation, reader, report);
  }
  coverage.count('check: at rest');
}

/** What an operator is shown of a queue is what the queue itself says. */
export function checkViews({ broker }: Simulation, views: readonly DestinationView[]) {
  for (const report of broker.reports()) {
    if (report.kind !== 'backlog' || report.subscription !== null || isFleeting(report.destination)) continue;
    const { destination, waiting, inFlight, enqueued, dequeued, dropped } = report;
    const view = views.find((candidate) => candidate.destination === destination);
    const [shown, known] = [
      [view?.depth, view?.inFlight, view?.enqueued, view?.dequeued, view?.dropped.expired, view?.dropped.poisoned],
      [waiting + inFlight, inFlight, enqueued, dequeued, dropped.expired, dropped.poisoned],
    ].map((figures) => figures.join());
    if (shown !== known) violated('counters', `an operator is shown ${shown} for ${destination}, which says ${known}`);
  }
}

function checkNotStuck(copy: MessageCopy, readers: readonly SimulatedConsumer[]) {
  if (copy.claim !== null || copy.holder?.isClosing === false) return;
  const own = readers.filter((reader) => reader.consumes(copy.place));
  const able = own.filter((reader) => reader.hasRoom && reader.selects(copy.sent));
  const mayBeReserved = copy.sent.draft.group !== null || own.some(({ options }) => options.exclusive);
  if (able[0] && (!mayBeReserved || able.length === own.length)) {
    violated('liveness', `${copy.name} is not delivered, though ${able[0].name} has room`);
  }
}

/** What is stored is known exactly. Of the rest, some may have expired or been purged unobserved. */
function checkDepth(
  simulation: Simulation,
  report: BacklogReport,
  place: MessageLocation,
  stored: number,
  present: MessageCopy[],
  certain: MessageCopy[],
) {
  const isInMemory = (copy: MessageCopy) => !copy.isPersistent && !copy.isStored;
  const mayBeHere = (copy: MessageCopy) =>
    isInMemory(copy) &&
    !copy.isAcknowledged &&
    copy.sent.state !== 'refused' &&
    (copy.place === place || (copy.home === homeOf(place) && simulation.model.mayBeAffectedBy(copy, 'move')));
  const least = stored + certain.filter((copy) => isInMemory(copy) && copy.place === place).length;
  const most = stored + present.filter(mayBeHere).length;
  const depth = report.waiting + report.inFlight;
  if (depth < least || depth > most) violated('counters', `${place} counts ${depth}, but has ${least} to ${most}`);
  if (least === most && depth > 0) simulation.coverage.count('check: exact depth');
}

function checkRetained({ audit }: Simulation, report: BacklogReport, place: MessageLocation, storedDepth: number) {
  const { retainedBytes, waiting, inFlight } = report;
  const stored = audit.storeContents.bytesAt(place);
  if (waiting + inFlight === storedDepth ? retainedBytes !== stored : retainedBytes < stored) {
    violated('counters', `${place} says that it retains ${retainedBytes} bytes, and has ${stored} in the store`);
  }
}

/** A queue that has a consumer and holds nothing is not at fault, so it takes messages while any reserve is left. */
function checkNotBlockedByOthers({ broker, readers, coverage }: Simulation, report: BacklogReport) {
  const { destination, subscription, memoryBytes, spilled, blocked } = report;
  const isRead = readers.some((reader) => !reader.isClosing && reader.consumes(destination));
  const { limits, disk } = broker.shard(0);
  const used = broker.stages.memoryBytes;
  if (subscription !== null || !isRead || memoryBytes + spilled > 0) return;
  if (used >= limits.memory * (1 + MEMORY_RESERVE_SHARE)) return;
  if (used >= limits.memory || disk.tempBytes >= limits.temp) coverage.count('check: others have filled a limit');
  const waiter = blocked.find(
    ({ limit, isRefused }) => !isRefused && (limit === 'memoryUsage' || limit === 'tempUsage'),
  );
  if (waiter) violated('liveness', `${destination} holds nothing, and is blocked by ${waiter.limit}`);
}

function checkCounters(
  { model }: Simulation,
  report: BacklogReport,
  place: MessageLocation,
  readers: readonly SimulatedConsumer[],
) {
  const tally = model.counters(place);
  const { waiting, inFlight, enqueued, dequeued, dropped, consumers } = report;
  const expect = (counter: string, counted: number, expected: number) => {
    if (counted !== expected) violated('counters', `${place} counts ${counted} ${counter} rather than ${expected}`);
  };
  expect('consumers', consumers, readers.filter((reader) => reader.reads(place)).length);
  // Its counters start again whenever it is made anew.
  if (isFleeting(place)) return;

  const open = [...model.transactions];
  // A branch that has lost one of its connections has given back that one's part.
  if (!open.some(({ mayFail }) => mayFail)) {
    const held = open.flatMap(({ claims }) => claims.map(({ delivery }) => delivery));
    const delivered = [...held, ...readers.flatMap(({ unacknowledged: inHand }) => inHand)];
    expect('in flight', inFlight, delivered.filter((delivery) => delivery.place === place).length);
  }
  expect('poisoned', dropped.poisoned, tally.poisoned);
  if (!tally.isInexact) {
    expect('dequeued', dequeued, tally.dequeued);
    expect('purged', dropped.purged, tally.purged);
  }
  // What arrives expired is counted as that, but not as enqueued.
  const missing = tally.depthAtStart + enqueued - (waiting + inFlight + dequeued + dropped.poisoned + dropped.purged);
  if (missing < 0 || missing > dropped.expired || dropped.expired > model.counters(homeOf(place)).expirable) {
    violated('counters', `${place} cannot account for ${missing} messages, with ${dropped.expired} expired`);
  }
}

/** A topic's subscriber is owed all that was sent after its confirmation, but for what is counted as evicted. */
function checkNothingWasMissed(
  { model, coverage }: Simulation,
  reader: SimulatedConsumer,
  { dropped }: ConsumerReport,
) {
  if (reader.subscription !== null) return;
  const missed = model.sends.flatMap((sent) => {
    const { targets, expiresAt, connectionId } = sent.draft;
    const isOwn = reader.options.noLocal && connectionId === reader.connection.connectionId;
    const isOwed = sent.sentAt > reader.openedAt && sent.state === 'accepted' && expiresAt >= model.now();
    if (!isOwed || isOwn || sent.isJob || !reader.selects(sent)) return [];
    const unseen = targets.filter(
      (topic) => isTopic(topic) && reader.reads(topic) && !reader.seen.get(topic)?.has(sent),
    );
    return unseen.map((topic) => `${sent.name} to ${topic}`);
  });
  if (dropped.evicted > 0) coverage.count('subscriber: evicted from');
  if (missed.length > dropped.evicted) {
    violated('durability', `${reader.name} has missed ${missed.join()}, with ${dropped.evicted} evicted`);
  }
}

function isFleeting(place: MessageLocation) {
  return place.startsWith('queue://X.');
}
