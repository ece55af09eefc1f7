// What follows when faults stop: the broker comes to rest, hands out all that it has, and is left with nothing.
import { NO_HEADERS } from '../../model/envelope.js';
import { SEND_CREDIT_BYTES } from '../../model/limits.js';
import { Message, MESSAGE_OVERHEAD_BYTES } from '../../model/message.js';
import type { Visit } from './clients/visit.js';
import { checkAccount } from './model/account.js';
import { checkAtRest, checkViews } from './model/at-rest.js';
import { broken } from './model/violation.js';
import type { World } from './world.js';

/** Longer than a write lingers, and than a pull waits. */
const PAUSE_MS = 21;
/** Longer than any delay of a job, time to live, or pause before the broker tries the store again. */
const LONG_PAUSE_MS = 5100;
/** Longer than a consumer is spared a dead letter that it has given up. */
const BACK_OFF_MS = 1001;
/** After this long, the log takes a refused producer to have stopped. */
const SILENCE_MS = 61_000;
const MAX_QUIET_ROUNDS = 8;
const ALMOST_ALL_CREDIT = Buffer.alloc(SEND_CREDIT_BYTES - MESSAGE_OVERHEAD_BYTES - 1);

/** Lets the broker do all that it can, and checks it. Returns false if requests wait behind parked sends. */
export async function rest(world: World) {
  const { machine, model, plan } = world;
  world.trace?.('REST');
  machine.stalled = null;
  if (machine.disk.failsWrites) world.setStoreBroken(false);
  for (const visit of world.visits) visit.setCongested(false);
  await machine.settle();
  const restTime = model.now();
  for (let before = -1; before !== machine.storeActivity; world.isMending = false) {
    before = machine.storeActivity;
    world.pass(world.isMending ? LONG_PAUSE_MS : model.hasRequeued ? BACK_OFF_MS : PAUSE_MS);
    model.hasRequeued = false;
    await machine.settle();
  }
  if (machine.reports().some((report) => report.kind === 'backlog' && report.rejected > 0)) {
    if (!plan.uses.limits && !model.hasStoreFailed)
      broken('liveness', 'a message that was given up has no dead letter');
    return false;
  }
  const waiting = [...world.visits].flatMap(({ unanswered }) => [...unanswered].map(({ kind }) => kind));
  if (world.operator.isBusy) broken('liveness', 'the operator has no answer');
  if (waiting.length > 0 && !plan.uses.limits) broken('liveness', `there is no answer to ${waiting.join()}`);
  if (waiting.some((kind) => kind !== 'send')) return false;
  world.operator.allHaveEnded();
  model.restedAt = model.tick();
  model.restTime = restTime;
  checkAtRest(world);
  if (model.restedAt % 4 === 0) checkAccount(world);
  return true;
}

export async function finish(world: World) {
  const { users, chance, machine } = world;
  // First the consumers that there are take what they can, since new ones might undo what keeps a message from them.
  await rest(world);
  if (chance.oneIn(2)) await consumeAll(world, () => {});

  for (const { visit, consuming } of users) {
    if (visit.state === 'open') for (const reader of visit.readers) consuming.remove(reader);
  }
  // Its connection does nothing else, so no parked send can hold up its acknowledgements.
  const sweeper = world.addUser('sweeper', false);
  sweeper.consuming.open(['queue://>'], { prefetch: 100 });
  const tidyUp = () => {
    for (const user of users) {
      if (!user.comeBack()) continue;
      const { visit, work, consuming } = user;
      work.end(true);
      consuming.resumeAll(100);
      const { temporaryQueue, readers } = visit;
      if (temporaryQueue && !readers.some((reader) => reader.reads(temporaryQueue))) {
        consuming.open([temporaryQueue], { prefetch: 100 });
      }
    }
    world.manager.advanceAll(sweeper.visit);
  };
  for (let quietRounds = 0; ; quietRounds++) {
    const before = world.progress;
    await consumeAll(world, tidyUp);
    if (world.progress > before) quietRounds = 0;
    const unfinished = whatIsUnfinished(world);
    if (unfinished === null) break;
    if (quietRounds >= MAX_QUIET_ROUNDS) {
      for (const report of machine.reports()) world.trace?.(JSON.stringify(report));
      broken('liveness', unfinished);
    }
    if (quietRounds >= 3) breakDeadlocks(world);
    world.pass(LONG_PAUSE_MS);
  }
  machine.watch(machine.administration.destinations().then((views) => checkViews(world, [...views])));
  await machine.settle();
  for (const { visit } of users) await checkCredit(world, visit);
  for (const { visit } of users) visit.close();
  world.pass(SILENCE_MS);
  await rest(world);
  // Caches are emptied when they have lain unused from one review to the next.
  world.pass(LONG_PAUSE_MS);
  await rest(world);
  checkEmpty(world);
}

async function consumeAll(world: World, beforeEachRound: () => void) {
  for (let before = -1; before !== world.progress;) {
    before = world.progress;
    beforeEachRound();
    for (const { visit, consuming } of world.users) {
      for (const reader of visit.state === 'open' ? visit.readers : []) {
        if (!reader.options.autoAcknowledge) consuming.acknowledge(reader, Infinity, null);
        if (reader.options.prefetch === 0) consuming.pull(reader, 0);
      }
    }
    await world.machine.settle();
  }
  await rest(world);
}

function whatIsUnfinished(world: World) {
  const [waiting] = [...world.visits].flatMap(({ unanswered }) => [...unanswered]);
  if (waiting) return `there is no answer to "${waiting.kind}"`;
  const [transaction] = world.model.transactions;
  if (transaction) return `${transaction.name} does not end`;
  if (world.audit.census.jobCount > 0) return 'a job does not fire';
  if (world.users.some(({ visit }) => visit.state !== 'open')) return 'a connection does not close';
  if (world.readers.some(({ isLeaving, inHand }) => !isLeaving && inHand.length > 0)) return 'deliveries do not end';
  for (const report of world.machine.reports()) {
    if (report.kind !== 'backlog' && report.kind !== 'topic') continue;
    if (report.blocked.some(({ isRefused }) => !isRefused)) return `${report.destination} blocks a producer`;
    if (report.kind === 'backlog' && report.waiting + report.inFlight > 0)
      return `${report.destination} keeps messages`;
  }
  return null;
}

/**
 * Uncommitted sends can fill the memory that the rest of their transaction waits for, and a close can wait for room
 * that only its own client's next connection would make. Those clients have to give up.
 */
function breakDeadlocks({ users, plan, model, coverage }: World) {
  if (!plan.uses.limits) return;
  const senders = [...model.transactions].flatMap(({ sends }) => sends.map(({ draft }) => draft.clientId));
  for (const user of users.filter(({ clientId, visit }) => senders.includes(clientId) || visit.state === 'closing')) {
    coverage.count('connection: gave up waiting for room');
    user.loseConnection(false);
  }
}

/** With all its credit back, a connection is read after one byte less than that, and no longer after any more. */
async function checkCredit(world: World, visit: Visit) {
  const destination = `temp-topic://${visit.connectionId}:probe` as const;
  visit.ask({ kind: 'createDestination', destination });
  await world.machine.settle();
  const isReadAfter = (body: Buffer | null) => {
    const message = Message.of({ ...PROBE, destination, body });
    visit.tell({ kind: 'send', message, composite: null, transaction: null });
    return visit.isReading;
  };
  if (!isReadAfter(ALMOST_ALL_CREDIT)) broken('liveness', `${visit.connectionId} has not got all its credit back`);
  if (isReadAfter(null)) broken('counters', `${visit.connectionId} has got more credit back than it had`);
  await world.machine.settle();
  if (!visit.isReading) broken('liveness', `${visit.connectionId} is no longer read`);
}

const PROBE = {
  producerId: 'ID:probe:1:1',
  sequence: 1,
  persistent: false,
  priority: 4,
  timestamp: 0,
  expiration: 0,
  brokerInTime: 0,
  properties: null,
  bodyType: 'bytes',
  compressed: false,
  headers: NO_HEADERS,
} as const;

function checkEmpty({ model, machine, store }: World) {
  for (const copy of model.copies) {
    if (copy.isGone || copy.isSpent || !copy.hasEntered || model.mayBeDeleted(copy)) continue;
    if (model.mayHaveMet(copy, 'purge')) continue;
    // A letter for what was never stored where it died can be lost in a fault. A topic makes one for all subscriptions.
    const isOwedLetter = !copy.isPersistent && copy.home.startsWith('queue') && !model.hasStoreFailed;
    if (model.hasExpired(copy) && !(isOwedLetter && model.getsLetter(copy, 'expired'))) continue;
    broken('durability', `${copy.name} was never consumed, and has gone`);
  }
  if (machine.blockedInLog !== 0) broken('counters', `the log leaves ${machine.blockedInLog} producers blocked`);
  if (machine.firstError && !model.hasStoreFailed) broken('liveness', `the log has an error: ${machine.firstError}`);
  const { systems, overflow } = machine.stages;
  const usage = [
    ...systems.flatMap(({ memory, backlogs }) => [memory.bytes, backlogs.budget.bytes]),
    store.liveBytes,
    overflow.usedBytes,
  ];
  if (usage.some((bytes) => bytes !== 0)) {
    broken('liveness', `the shards' memory and caches, the store and temp still count ${usage.join(', ')} bytes`);
  }
  for (const report of machine.reports()) {
    if ('memoryBytes' in report && report.memoryBytes !== 0) {
      broken('liveness', `${report.destination} still counts ${report.memoryBytes} bytes`);
    }
  }
}
