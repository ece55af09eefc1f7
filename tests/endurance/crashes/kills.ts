import assert from 'node:assert/strict';
import { randomInt } from 'node:crypto';
import type { TestContext } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { ask } from '../../admin/support.js';
import { BrokerProcess, temporaryFolder, type BrokerOptions } from '../../support/broker-process.js';
import { errorsOf, problemsIn, startWithHttp } from '../support.js';
import { MixedLoad } from './load.js';

const ROUNDS_BETWEEN_DRAINS = 25;
const MAX_LOAD_MS = 1200;
const DRAIN_MS = 180_000;

/** The jobs of one run of the broker. They are expected to fail once it has been killed, and not before. */
class Run {
  private readonly failures: unknown[] = [];
  private readonly jobs: Promise<unknown>[] = [];
  private isKilled = false;

  constructor(private readonly broker: BrokerProcess) {}

  add(job: () => Promise<unknown>) {
    const watched = job().catch((error: unknown) => {
      if (!this.isKilled || error instanceof assert.AssertionError) this.failures.push(error);
    });
    this.jobs.push(watched);
  }

  throwIfFailed() {
    if (this.failures.length > 0) throw this.failures[0];
  }

  async kill() {
    this.isKilled = true;
    assert.equal((await this.broker.stop('SIGKILL')).signal, 'SIGKILL', this.broker.stderr);
    await Promise.all(this.jobs);
    this.throwIfFailed();
    assert.deepEqual([errorsOf(this.broker), problemsIn(this.broker)], [[], []]);
  }
}

export async function killUnderLoad(t: TestContext, rounds: number) {
  const load = new MixedLoad();
  const folder = temporaryFolder(t);
  const options = (): BrokerOptions => ({ folder, attributes: 'schedulerSupport="true"', workers: randomInt(1, 5) });
  const first = await startWithHttp(t, options());
  await load.subscribe(first);
  await new Run(first).kill();

  for (let round = 1; round <= rounds; round++) {
    const startedAt = performance.now();
    const broker = await startWithHttp(t, options());
    const startMs = performance.now() - startedAt;
    const run = new Run(broker);
    await load.recoverBranches(broker);
    // Without consumers for a while, backlogs get deep enough to be read back from the store.
    const consumers = round % 3 === 1 ? [] : await load.consumers(broker);
    for (const job of [...consumers, ...(await load.producers(broker))]) run.add(job);
    // However slow the machine, a round gets something confirmed.
    const before = load.streams.xa.confirmed.size;
    for (; load.streams.xa.confirmed.size === before; await sleep(5)) run.throwIfFailed();
    await sleep(randomInt(MAX_LOAD_MS));
    await run.kill();

    if (round % 4 === 0) {
      const starting = new BrokerProcess(t, options());
      await sleep(startMs * (0.5 + Math.random() / 2));
      await new Run(starting).kill();
    }
    if (round % ROUNDS_BETWEEN_DRAINS !== 0 && round !== rounds) continue;
    await drain(await startWithHttp(t, options()), load);
    const counts = Object.entries(load.streams).map(([name, { confirmed }]) => `${confirmed.size} ${name}`);
    console.log(`After ${round} rounds nothing is lost of what was confirmed: ${counts.join(', ')}`);
  }
  for (const [name, { confirmed }] of Object.entries(load.streams)) assert.ok(confirmed.size > 0, `${name} has run`);
}

async function drain(broker: Awaited<ReturnType<typeof startWithHttp>>, load: MixedLoad) {
  const run = new Run(broker);
  await load.recoverBranches(broker);
  for (const job of await load.consumers(broker)) run.add(job);
  const storeBytes = async () => (await ask(broker.http, '/api/overview')).json.usage.store.usedBytes;
  for (const deadline = Date.now() + DRAIN_MS; (await storeBytes()) !== 0; await sleep(50)) {
    run.throwIfFailed();
    assert.ok(Date.now() < deadline, 'The store does not drain');
  }
  assert.deepEqual(load.missing, [], 'These were confirmed, and are lost');
  load.assertAtomic();
  await run.kill();
}
