// Programs run under strace, and the power is then cut after each of their calls, in a model that drops unsynced writes.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { hasStore } from '../../../storage/lmdb/files.js';
import { openLmdbStore } from '../../../storage/lmdb/lmdb-store.js';
import { verifyLmdbStore } from '../../../storage/lmdb/repair/verify.js';
import { fill } from '../../cli/import-support.js';
import { append, createQueue, remove, sequence } from '../../storage/helpers.js';
import { MILLRACE, temporaryFolder, WatchedProcess } from '../../support/broker-process.js';
import { startWithHttp } from '../support.js';
import { DiskModel, parseTrace, TRACE_FLAGS, type SystemCall, type SurvivingWrites } from './disk-model.js';

const SURVIVING_WRITES: Record<string, SurvivingWrites> = {
  'nothing unsynced': {},
  'only the names': { names: true },
  'only the names and the marker': { names: true, contentsOf: (name) => name === 'store.marker' },
};
const AS_AFTER_A_KILL: SurvivingWrites = { names: true, contentsOf: () => true };
const NESTED = join('not', 'yet', 'data');

async function trace(t: TestContext, command: string[]) {
  const output = join(temporaryFolder(t), 'trace');
  const env = { UV_USE_IO_URING: '0' };
  const run = new WatchedProcess(t, ['strace', ...TRACE_FLAGS, `--output=${output}`, ...command], { env });
  assert.equal((await run.exited).code, 0, run.stderr);
  return parseTrace(readFileSync(output, 'latin1'));
}

/** Opens a store as a broker does, and prints a line after each commit of one message of each size. */
function writer(data: string, sizes: number[]) {
  const from = (path: string) => JSON.stringify(new URL(path, import.meta.url).href);
  const script = `
    import { writeSync } from 'node:fs';
    import { lockDataFolder } from ${from('../../../storage/data-folder.js')};
    import { openLmdbStore } from ${from('../../../storage/lmdb/lmdb-store.js')};
    import { append, createQueue } from ${from('../../storage/helpers.js')};
    const store = await openLmdbStore(lockDataFolder(${JSON.stringify(data)}).storeFolder);
    if (store.liveBytes === 0) await store.commit([[createQueue(1)]]);
    for (const size of ${JSON.stringify(sizes)}) {
      await store.commit([[append(1, ['x'.repeat(size)])]]);
      writeSync(1, 'confirmed\\n');
    }
    await store.close();`;
  return [process.execPath, '--input-type=module', '--eval', script];
}

function emptied(folder: string) {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  return folder;
}

function setUpPowerCuts(t: TestContext) {
  const [root, image] = [realpathSync(temporaryFolder(t)), temporaryFolder(t)];
  /**
   * Counts the messages after a power cut, for each choice of surviving writes. A count is null if there is no store.
   */
  const countsAfterCut = (disk: DiskModel, data: string, moment: string) =>
    Object.entries(SURVIVING_WRITES).map(([kept, luck]) => {
      disk.cutPower(emptied(image), luck);
      const store = join(image, data, 'millrace');
      if (!hasStore(store)) return null;
      const { problems, contents } = verifyLmdbStore(store);
      assert.deepEqual(problems, [], `${moment}, with ${kept} kept`);
      return contents.messages;
    });
  return { root, countsAfterCut };
}

function describe({ name, file, strings }: SystemCall) {
  return `after ${name} ${file || String(strings[0])}`;
}

test('a power cut loses nothing confirmed: in a new folder, and after a kill inside a checkpoint', async (t) => {
  const { root, countsAfterCut } = setUpPowerCuts(t);
  const disk = new DiskModel(root);
  let confirmed = 0;
  const replay = (calls: SystemCall[]) => {
    for (const call of calls) {
      if (call.descriptor === 1 && String(call.strings[0]) === 'confirmed\n') confirmed++;
      else if (!disk.apply(call) || /^(openat|lseek)$/.test(call.name)) continue;
      for (const count of countsAfterCut(disk, NESTED, describe(call))) {
        assert.ok((count ?? 0) >= confirmed, `${count} of ${confirmed} messages ${describe(call)}`);
      }
    }
  };

  // The third message is too large for the journal. The kill comes when it has made the data file longer.
  const first = await trace(t, writer(join(root, NESTED), [10, 10, 1_100_000]));
  const kill = first.findIndex(({ name, file }) => name === 'fdatasync' && file.endsWith('millrace/data.mdb'));
  replay(first.slice(0, kill));
  assert.equal(confirmed, 2);
  disk.cutPower(emptied(root), AS_AFTER_A_KILL);
  assert.ok(readFileSync(join(root, NESTED, 'millrace', 'data.mdb')).length > 1_100_000);

  replay(await trace(t, writer(join(root, NESTED), [10, 10])));
  assert.deepEqual(countsAfterCut(disk, NESTED, 'at the end'), [4, 4, 4]);
});

const COMMANDS: Record<string, (t: TestContext, old: string, fresh: string) => string[] | Promise<string[]>> = {
  compact: (_, old) => ['store', 'compact', '--data', old],
  salvage: (_, old, fresh) => ['store', 'salvage', '--data', old, '--to', fresh],
  copy: (_, old, fresh) => ['store', 'copy', '--from', old, '--to', fresh],
  async backup(t, _, fresh) {
    const broker = await startWithHttp(t, { workers: 1 });
    await fill(broker.url, 'q', 5);
    return ['backup', fresh, '--admin', broker.http];
  },
};

for (const [name, argumentsOf] of Object.entries(COMMANDS)) {
  test(`a power cut during ${name} leaves a whole store or none, and one after it leaves the result`, async (t) => {
    const { root, countsAfterCut } = setUpPowerCuts(t);
    const store = await openLmdbStore(join(root, 'old', 'millrace'));
    await store.commit([
      [
        createQueue(1),
        append(
          1,
          sequence(1, 50).map(() => 'x'.repeat(2000)),
        ),
      ],
    ]);
    await store.close();
    const reopened = await openLmdbStore(join(root, 'old', 'millrace'));
    await reopened.commit([[remove(1, sequence(1, 45))]]);
    await reopened.close();

    const disk = new DiskModel(root);
    const result = name === 'compact' ? 'old' : NESTED;
    for (const call of await trace(t, [
      ...MILLRACE,
      ...(await argumentsOf(t, join(root, 'old'), join(root, NESTED))),
    ])) {
      if (!disk.apply(call) || /^(openat|lseek)$/.test(call.name)) continue;
      for (const count of countsAfterCut(disk, result, describe(call))) {
        assert.ok(count === 5 || (count === null && result !== 'old'), `${count} messages ${describe(call)}`);
      }
    }
    assert.deepEqual(countsAfterCut(disk, result, 'at the end'), [5, 5, 5]);
    assert.deepEqual(countsAfterCut(disk, 'old', 'at the end'), [5, 5, 5]);
  });
}
