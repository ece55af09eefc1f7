import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import type { Store } from '../../../storage/store.js';
import { bodiesOf, lanesOf, sequence, unranked } from '../helpers.js';
import { storeFolder } from './helpers.js';

const WRITER = fileURLToPath(new URL('./endless-writer.js', import.meta.url));

/** Returns how many of the writer's batches the store has, having checked that each is whole. */
async function countWholeBatches(store: Store) {
  const held = await bodiesOf(store, 5);
  const expected = sequence(1, held.length).map((number) => `${number};`.repeat(100));
  assert.deepEqual(held, expected);
  assert.deepEqual(await bodiesOf(store, 1), expected.slice(-1));
  assert.deepEqual(await bodiesOf(store, 2), expected.slice(0, -1));
  assert.deepEqual(await lanesOf(store, 3), unranked(held.length, expected.join('').length, held.length));
  return held.length;
}

test('after a SIGKILL amid commits, all that was confirmed is there and write batches are whole', async (t) => {
  const folder = storeFolder(t);
  for (const commitsBeforeKill of [1, 2, 5, 13, 34]) {
    const writer = spawn(process.execPath, [WRITER, folder.path], { stdio: ['ignore', 'pipe', 'inherit'] });
    t.after(() => writer.kill('SIGKILL'));
    const exited = once(writer, 'exit');
    const confirmed: number[] = [];
    for await (const line of createInterface({ input: writer.stdout })) {
      if (confirmed.push(Number(line)) === commitsBeforeKill) writer.kill('SIGKILL');
    }
    assert.deepEqual(await exited, [null, 'SIGKILL']);
    assert.ok((await countWholeBatches(await folder.open())) >= Math.max(...confirmed));
    await folder.close();
  }
});

test(
  'a commit that the disk refuses is not confirmed, and leaves no trace',
  { skip: process.platform === 'win32' },
  async (t) => {
    const folder = storeFolder(t);
    const withSmallFiles = ['-c', 'ulimit -f 2000 && exec "$@"', 'sh', process.execPath, WRITER, folder.path];
    const { status, stdout } = spawnSync('sh', withSmallFiles, { encoding: 'utf8' });
    assert.equal(status, 1);
    assert.equal(await countWholeBatches(await folder.open()), Number(stdout.trim().split('\n').at(-1)));
  },
);
