import assert from 'node:assert/strict';
import type { Destination } from '../../../model/destination.js';
import { systemUsage } from '../producing/support.js';
import { Rig, type RigOptions } from '../rig.js';
import { UnreliableStore } from '../unreliable-store.js';
import { Visit } from './visit.js';
import { DEAD_LETTERS, DURABLES, FLEETING, QUEUES, RED, TOPICS, World } from './world.js';

const ACTIONS = 300;
const POLICIES = `
  <policyEntry queue="Q.ranked" prioritizedMessages="true" expireMessagesPeriod="50"/>
  <policyEntry queue="Q.b" persistJMSRedelivered="true"/>
  <policyEntry topic="T.b" expireMessagesPeriod="50"/>`;
/** Keeps backlogs on disk, and holds no producer back. */
const SHORT_OF_MEMORY: RigOptions = {
  policies: `${POLICIES}<policyEntry queue=">"/><policyEntry topic=">"/>`.replaceAll(
    '/>',
    ' cursorMemoryHighWaterMark="1"/>',
  ),
  elements: systemUsage({ memory: '500 kb' }),
};
const SUBSCRIPTIONS: Destination[][] = [
  ...[...QUEUES, ...QUEUES, ...TOPICS, ...FLEETING, DEAD_LETTERS].map((destination) => [destination]),
  ['queue://Q.*'],
  ['topic://T.*'],
  ['queue://X.*'],
  ['queue://Q.a', 'queue://Q.b', 'topic://T.a'],
];
/** Longer than any pause before the broker tries the store again. */
const RECOVERY_MS = 6000;

/** Lets users do all manner of things at once, then empties the broker. Throws if it breaks a promise. */
export async function runTraffic(seed: number) {
  const store = new UnreliableStore();
  const configuration = seed % 3 === 0 ? SHORT_OF_MEMORY : { policies: POLICIES };
  const rig = await Rig.start({ seed: Math.imul(seed, 0x9e3779b1), shards: 1 + (seed % 4), ...configuration, store });
  const world = new World(rig);
  store.pageMessages = world.pick([1, 3, Infinity]);
  const [storeMayFail, mayRestart, haste] = [world.oneIn(3), world.oneIn(2), world.pick([2, 6, 20])];

  let visits = connectAll(world);
  for (const visit of visits) subscribeDurably(visit, 1);
  await world.rig.settle();
  for (let action = 0; action < ACTIONS; action++) {
    const visit = world.pick(visits);
    visits[visits.indexOf(visit)] = act(world, visit);
    if (world.oneIn(20)) world.rig.now += world.pick([1, 10, 60, 1000]);
    if (world.oneIn(world.rig.isStoreHeld ? 8 : 40)) world.rig.isStoreHeld = !world.rig.isStoreHeld;
    if (storeMayFail && world.oneIn(store.failsWrites ? 8 : 60)) setBroken(world, store, !store.failsWrites);
    for (let steps = world.rig.random(haste); steps > 0; steps--) await world.rig.step();
    if (mayRestart && world.oneIn(world.rig.isStoreHeld ? 20 : 120)) {
      await restart(world, store);
      visits = connectAll(world);
    }
  }

  world.rig.isStoreHeld = false;
  if (store.failsWrites) setBroken(world, store, false);
  await windDown(world, visits);
  if (mayRestart && world.oneIn(2)) await restart(world, store);
  await empty(world);
  world.model.checkNothingIsLost();
  assert.equal(world.rig.memoryBytes, 0, 'memory is still counted');
  assert.equal(store.liveBytes, 0, 'messages are still stored');
  assert.equal(world.rig.overflow.usedBytes, 0, 'messages are still in overflow files');
}

function connectAll(world: World) {
  return DURABLES.map(({ name }) => new Visit(world, name));
}

function subscribeDurably(visit: Visit, prefetch: number) {
  const durable = DURABLES.find(({ name }) => name === visit.clientId);
  if (durable === undefined || visit.readers.some(({ options }) => options.durableName !== null)) return;
  visit.consume([durable.topics], { durableName: durable.name, selector: durable.selector, prefetch });
}

function setBroken(world: World, store: UnreliableStore, isBroken: boolean) {
  store.failsWrites = isBroken;
  store.failsReads = isBroken && world.oneIn(2);
  world.hasStoreFailed = true;
  world.model.storeFailed();
}

async function restart(world: World, store: UnreliableStore) {
  store.failsWrites = store.failsReads = world.hasStoreFailed = false;
  world.rig = await world.rig.restart({ seed: world.rig.random(2 ** 31), shards: 1 + world.rig.random(4) });
  world.readers = [];
  world.unanswered.clear();
  world.model.restarted();
}

/** Does one thing, and returns the user's connection from then on. */
function act(world: World, visit: Visit) {
  if (visit.state === 'closed') return new Visit(world, visit.clientId);
  if (visit.state === 'closing') return visit;
  const roll = world.rig.random(100);
  if (roll < 35) send(world, visit);
  else if (roll < 70) read(world, visit);
  else if (roll < 78) subscribe(world, visit);
  else if (roll < 88) visit.endTransaction(!world.oneIn(4));
  else if (roll < 93) {
    const kind = world.pick(['createDestination', 'deleteDestination'] as const);
    visit.ask({ kind, destination: world.pick(FLEETING) });
  } else if (roll < 95) visit.ask({ kind: 'sync' });
  else if (roll < 97) visit.client.congested = !visit.client.congested;
  else if (roll < 99) visit.close(world.oneIn(2));
  else if (visit.isConnected) return new Visit(world, visit.clientId, visit);
  return visit;
}

function send(world: World, visit: Visit) {
  const choices = world.oneIn(12) ? FLEETING : [...QUEUES, ...TOPICS];
  const destinations = new Set([world.pick(choices)]);
  if (world.oneIn(6)) destinations.add(world.pick(choices));
  const isTransacted = world.oneIn(3);
  for (let count = world.pick([1, 1, 4]); count > 0; count--) visit.send([...destinations], isTransacted);
}

function subscribe(world: World, visit: Visit) {
  const prefetch = world.pick([0, 1, 3, 100]);
  if (world.oneIn(5)) return subscribeDurably(visit, prefetch);
  if (world.oneIn(8)) return visit.consume([world.pick(QUEUES)], { browser: true, prefetch });
  visit.consume(world.pick(SUBSCRIPTIONS), {
    prefetch,
    selector: world.oneIn(4) ? RED : null,
    exclusive: world.oneIn(10),
    autoAcknowledge: prefetch > 0 && world.oneIn(8),
  });
}

function read(world: World, visit: Visit) {
  if (visit.readers.length === 0) return;
  const consumer = world.pick(visit.readers);
  const roll = world.rig.random(10);
  if (roll < 6) visit.acknowledge(consumer, 1 + world.rig.random(4), world.oneIn(2));
  else if (roll < 9) visit.acknowledgeOne(consumer, world.oneIn(2));
  else visit.client.tell({ kind: 'widen', consumer, count: 2 });
  if (world.oneIn(7)) visit.remove(consumer);
  else if (consumer.options.prefetch === 0)
    visit.client.tell({ kind: 'pull', consumer, timeout: world.pick([-1, 0, 20]) });
}

/** The consumers that are left take all that they can get, and then everybody leaves. */
async function windDown(world: World, visits: Visit[]) {
  const open = visits.filter(({ state }) => state === 'open');
  for (const visit of open) {
    visit.client.congested = false;
    visit.client.hasOutput = true;
    visit.endTransaction(true);
  }
  await world.rig.advance(RECOVERY_MS);
  await consumeAll(world, open);
  const readers = open.flatMap((visit) => visit.readers).filter(({ options }) => !options.browser);
  for (const reader of readers) reader.checkNothingWasMissed();
  for (const report of world.rig.reports()) {
    if (report.kind !== 'backlog' || report.subscription !== null) continue;
    const own = readers.filter((reader) => reader.reads(report.destination));
    const isServed = own.length > 0 && own.every(({ options }) => options.selector === null);
    if (isServed) assert.equal(report.waiting, 0, `${report.destination} keeps messages from its consumers`);
  }
  await leave(world, open);
}

async function empty(world: World) {
  const visits = connectAll(world);
  for (const visit of visits) subscribeDurably(visit, 100);
  visits[0]?.consume(['queue://>'], { prefetch: 100 });
  await world.rig.settle();
  await consumeAll(world, visits);
  await leave(world, visits);
  for (const report of world.rig.reports()) {
    assert.notEqual(report.kind, 'consumer', 'a consumer outlived its connection');
    if (report.kind === 'backlog') assert.deepEqual([report.waiting, report.inFlight, report.consumers], [0, 0, 0]);
  }
}

async function consumeAll(world: World, visits: Visit[]) {
  const deliveries = () => world.readers.reduce((sum, { received }) => sum + received.length, 0);
  // A round with no delivery may still turn up expired messages, whose letters take one more.
  for (let quietRounds = 0; quietRounds < 2;) {
    const before = deliveries();
    for (const visit of visits) {
      for (const consumer of visit.readers) {
        visit.acknowledge(consumer, Infinity, false);
        visit.client.tell({ kind: 'pull', consumer, timeout: -1 });
      }
    }
    await world.rig.settle();
    quietRounds = before === deliveries() ? quietRounds + 1 : 0;
  }
}

async function leave(world: World, visits: Visit[]) {
  for (const visit of visits) visit.close(true);
  await world.rig.advance(RECOVERY_MS);
  assert.deepEqual([...world.unanswered], [], 'requests got no answer');
}
