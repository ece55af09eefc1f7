// Clients come and go at a fixed rate: npm run test:soak [-- --minutes 30 --rate 20]. It reads Linux's /proc.
import assert from 'node:assert/strict';
import { globalAgent } from 'node:http';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../../client/index.js';
import { ask, eventually } from '../admin/support.js';
import { cleanUp } from '../support/broker-process.js';
import { diskOf, inMb, memoryOf, openFilesOf } from './footprint.js';
import { startLongLivedClients, CLIENT_SCENARIOS, type BrokerAddresses } from './soak/client-scenarios.js';
import { errorsOf, numericFlags, problemsIn, startWithHttp } from './support.js';

const { minutes, rate } = numericFlags({ minutes: 30, rate: 20 });

/** Usage at the end of the last stage is compared with usage at the end of the first. */
const STAGES = 6;
const TOLERANCE = 1.1;
/** A machine that cannot keep up runs fewer scenarios, rather than more at once. */
const MAX_CONCURRENT_SCENARIOS = 24;

/** Returns the median memory in the stage's last third, because garbage collection makes single readings unreliable. */
async function runStage(runScenario: () => Promise<unknown>, readMemory: () => number) {
  const running = new Set<Promise<unknown>>();
  const failures: unknown[] = [];
  const readings: number[] = [];
  const stageMs = (minutes * 60_000) / STAGES;
  const began = performance.now();
  for (let due = began; due < began + stageMs; due = Math.max(due + 1000 / rate, performance.now() - 1000)) {
    await sleep(Math.max(0, due - performance.now()));
    if (running.size >= MAX_CONCURRENT_SCENARIOS) await Promise.race(running);
    if (failures.length > 0) break;
    const one = runScenario().catch((error: unknown) => failures.push(error));
    running.add(one);
    void one.then(() => running.delete(one));
    if (due > began + (stageMs * 2) / 3) readings.push(readMemory());
  }
  await Promise.all(running);
  if (failures.length > 0) throw failures[0];
  return readings.sort((a, b) => a - b)[readings.length >> 1] ?? readMemory();
}

test(`a soak of ${minutes} minutes leaks no files, memory or disk`, async (t) => {
  const broker = await startWithHttp(t, { attributes: 'schedulerSupport="true"' });
  const { url, http, openwirePort, stompPort } = broker;
  const addresses: BrokerAddresses = { url, http, openwirePort, stompPort };
  const longLived = await connect(`failover:(${url})`);
  cleanUp(t, () => longLived.close());
  const sendSome = await startLongLivedClients(longLived);
  const get = async (path: string) => (await ask(http, path)).json;

  let scenarioCount = 0;
  const runScenario = () =>
    Promise.all([
      CLIENT_SCENARIOS[++scenarioCount % CLIENT_SCENARIOS.length]?.(addresses, `visitor.${scenarioCount}`),
      sendSome(),
    ]);
  const stages = [];
  for (let stage = 1; stage <= STAGES; stage++) {
    const memory = await runStage(runScenario, () => memoryOf(broker));
    await eventually(async () => assert.equal((await get('/api/overview')).connections, 1));
    const { queues, topics } = await get('/api/overview');
    const heap = (await get('/api/threads')).threads.map(({ heapBytes }: { heapBytes: number }) => inMb(heapBytes));
    // The agent's idle HTTP connections would otherwise count as the broker's open files.
    globalAgent.destroy();
    await sleep(500);
    const [files, disk] = [openFilesOf(broker), diskOf(broker)];
    stages.push({ memory, files, disk, destinations: queues + topics });
    console.log(
      `${((stage * minutes) / STAGES).toFixed(1)} min, ${scenarioCount} visits: ${files} open files, ` +
        `${inMb(memory)} of memory (heaps ${heap.join(', ')}), ${inMb(disk)} of disk`,
    );
  }

  const [first, last] = [stages[0], stages.at(-1)];
  assert.ok(first && last);
  assert.deepEqual([last.files, last.destinations], [first.files, first.destinations]);
  assert.ok(last.memory <= first.memory * TOLERANCE, 'memory has grown by more than a tenth');
  assert.ok(last.disk <= first.disk * TOLERANCE, 'the data folder has grown by more than a tenth');
  await longLived.close();
  await broker.stop();
  assert.deepEqual([errorsOf(broker), problemsIn(broker)], [[], []]);
});
