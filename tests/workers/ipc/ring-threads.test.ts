import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test, type TestContext } from 'node:test';
import { Worker } from 'node:worker_threads';
import { createDoorbell } from '../../../workers/ipc/doorbell.js';
import { createRing } from '../../../workers/ipc/ring.js';
import type { PeerPlan } from './ring-peer.js';

/** A lost wake-up leaves both threads asleep for good, and shows as this timeout. */
const UNTIL_STUCK = { timeout: 120_000 };
const RING_BYTES = 128;

type Role = Pick<PeerPlan, 'toSend' | 'lead'>;

async function exchange(t: TestContext, maxLength: number, left: Role, right: Role) {
  const run = async (workerData: PeerPlan) => {
    const worker = new Worker(new URL('./ring-peer.js', import.meta.url), { workerData });
    t.after(() => worker.terminate());
    const [received] = await once(worker, 'message');
    return received;
  };
  const [leftBell, rightBell] = [createDoorbell(), createDoorbell()];
  const [toLeft, toRight] = [createRing(RING_BYTES), createRing(RING_BYTES)];
  const leftEnds = { ownBell: leftBell, otherBell: rightBell, inbound: toLeft, outbound: toRight };
  const rightEnds = { ownBell: rightBell, otherBell: leftBell, inbound: toRight, outbound: toLeft };
  return Promise.all([
    run({ ...left, ...leftEnds, toReceive: right.toSend, maxLength }),
    run({ ...right, ...rightEnds, toReceive: left.toSend, maxLength }),
  ]);
}

test('a reader is woken for every lone record', UNTIL_STUCK, async (t) => {
  const received = await exchange(t, 50, { toSend: 10_000, lead: 1 }, { toSend: 10_000, lead: 0 });
  assert.deepEqual(received, [10_000, 10_000]);
});

test('a writer that hears of nothing else is woken whenever there is room', UNTIL_STUCK, async (t) => {
  const received = await exchange(t, 500, { toSend: 5000, lead: Infinity }, { toSend: 0, lead: 0 });
  assert.deepEqual(received, [0, 5000]);
});

test('two threads whose rings are both full do not deadlock', UNTIL_STUCK, async (t) => {
  const received = await exchange(t, 500, { toSend: 5000, lead: 8 }, { toSend: 5000, lead: 8 });
  assert.deepEqual(received, [5000, 5000]);
});
