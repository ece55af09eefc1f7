import { test } from 'node:test';
import type { Destination } from '../../model/destination/destination.js';
import { Rig, type RigOptions } from './rig.js';

const SHARD_COUNTS = [1, 2, 4];
const SEEDS = 6;

/** A test that has to hold for any number of shards and any order of their mail. */
export function testInAnyOrder(
  name: string,
  body: (rig: Rig) => Promise<void>,
  options: () => RigOptions = () => ({}),
) {
  void test(name, async () => {
    for (const shards of SHARD_COUNTS) {
      for (let round = 1; round <= SEEDS; round++) {
        const seed = Math.imul(round, 0x9e3779b1);
        await body(await Rig.start({ ...options(), shards, seed })).catch((cause: unknown) => {
          throw new Error(`failed with ${shards} shards and seed ${seed}`, { cause });
        });
      }
    }
  });
}

/** Runs up to the very step at which the condition comes to hold. */
export async function stepUntil(rig: Rig, holds: () => boolean) {
  while (!holds()) if (!(await rig.step())) throw new Error('the broker came to rest first');
}

export function queueReport(rig: Rig, destination: Destination) {
  const report = rig.reports().find((found) => found.kind === 'backlog' && found.destination === destination);
  if (report?.kind !== 'backlog') throw new Error(`there is no ${destination}`);
  return report;
}

/** Returns the messages that each queue would hold after a kill. The old broker must not be used afterwards. */
export async function contentsAfterRestart(rig: Rig, ...queues: Destination[]) {
  const client = await (await rig.restart()).connect();
  const found = [];
  for (const queue of queues) found.push((await client.consume(queue)).texts);
  return found;
}
