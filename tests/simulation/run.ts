import type { User } from './clients/user.js';
import type { Coverage } from './coverage.js';
import { finish, rest } from './ending.js';
import type { Feature } from './plan.js';
import type { Setting } from './setting.js';
import { World } from './world.js';

/** How often, which feature it needs, and what a user does. */
type Action = readonly [weight: number, needs: Feature | null, act: (user: User, world: World) => void];

const ACTIONS: readonly Action[] = [
  [30, null, ({ producing }) => producing.send()],
  [36, null, ({ consuming }) => consuming.read()],
  [10, null, ({ consuming }) => consuming.subscribe()],
  [3, null, ({ consuming }) => consuming.removeOne()],
  [9, null, ({ work }, { chance }) => work.end(!chance.oneIn(4))],
  [2, null, ({ visit }) => visit.askCovering({ kind: 'sync' }, visit.readers)],
  [1, null, ({ visit }) => visit.close()],
  [9, 'xa', ({ visit }, { manager }) => manager.advanceOne(visit)],
  [1, 'durables', ({ consuming }) => consuming.unsubscribe()],
  [1, 'scheduler', ({ producing }) => producing.cancelJob()],
  [4, 'operator', (_, { operator }) => operator.work()],
  [3, 'fleeting', ({ visit }, { operator }) => operator.deleteDestination(visit)],
  [2, 'temporary', ({ visit }) => visit.makeTemporaryQueue()],
  [3, 'congestion', ({ visit }) => visit.setCongested(!visit.congested)],
];

/** Lets users do all manner of things at once, amid faults, and then empties the broker. Throws if a promise breaks. */
export async function simulate(seed: number, coverage: Coverage, trace?: Setting['trace']) {
  const world = new World(seed, coverage, trace);
  const { chance, plan } = world;
  trace?.(`features: ${plan.features.join(', ')}\n${plan.xml}`);
  // Each seed favours some actions, so that some have deep backlogs and others starved consumers.
  const actions = ACTIONS.filter(([, needs]) => needs === null || plan.uses[needs]).map(([weight, , act]) => ({
    weight: weight * chance.pick([1, 2, 2, 4]),
    act,
  }));
  await world.start();
  for (const { consuming } of world.users) consuming.subscribe();
  for (let count = 0; count < plan.actions; count++) {
    const user = chance.pick(world.users);
    // What has been read from a socket is carried out, even if no more is to be read.
    const mayAct = user.comeBack() && (user.visit.isReading || chance.oneIn(4));
    if (mayAct) chance.weighted(actions, ({ weight }) => weight)?.act(user, world);
    for (let steps = chance.below(plan.haste); steps > 0 && (await world.machine.step()); steps--);
    if (world.machine.stages.overflow.usedBytes > 0) coverage.count('backlog: spilled');
    await disturb(world);
    if (chance.oneIn(Math.max(100, plan.actions / 10))) await rest(world);
  }
  if (plan.uses.crashes && chance.oneIn(4)) await world.crash();
  await finish(world);
  if (plan.features.length === Object.keys(plan.uses).length) coverage.count('run: with every feature');
}

async function disturb(world: World) {
  const { chance, machine, plan, coverage } = world;
  const { uses } = plan;
  if (chance.oneIn(10)) world.pass(chance.pick([1, 10, 10, 60, 60, 1000]));
  if (machine.stalled !== null && chance.oneIn(10)) machine.stalled = null;
  if (uses.stalls && chance.oneIn(15)) {
    coverage.count('fault: stall');
    machine.stallOne();
  }
  const { failsWrites, isSyncing } = machine.disk;
  if (uses.storeFailures && chance.oneIn(failsWrites ? 6 : 60)) world.setStoreBroken(!failsWrites);
  if (uses.drops && chance.oneIn(30)) chance.pick(world.users).loseConnection(true);
  // Crashes favour the moments at which there is most to lose.
  const holdsMessages = [...world.manager.branches].some(({ isPrepared, claims }) => isPrepared && claims.length > 0);
  if (uses.crashes && chance.oneIn(holdsMessages ? 15 : isSyncing ? 60 : 200)) await world.crash();
}
