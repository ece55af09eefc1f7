import assert from 'node:assert/strict';
import { cpSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { SEGMENT_BYTES } from '../../../model/store/segment-reference.js';
import { LmdbRecords } from '../../../storage/lmdb/lmdb-records.js';
import { salvageLmdbStore } from '../../../storage/lmdb/repair/salvage.js';
import { verifyLmdbStore } from '../../../storage/lmdb/repair/verify.js';
import { dumpLmdbStore, loadLmdbStore } from '../../../storage/lmdb/store-dump.js';
import { keyOf, Kind } from '../../../storage/records/keys.js';
import { assertMessages, stageOf, testSegmentContract } from '../contracts/segment-contract.js';
import { append, createQueue, remove } from '../helpers.js';
import { flipBitAt, packed } from './damage-support.js';
import { storeFolder } from './helpers.js';

const LONG = packed('queue://q1', 'long', 2 * SEGMENT_BYTES);

testSegmentContract((t) => storeFolder(t).open());

function segmentRecordsIn(folder: ReturnType<typeof storeFolder>) {
  return folder.inspect(
    (database) => new LmdbRecords(database).listKeys([keyOf(Kind.looseSegments), keyOf(Kind.segment + 1)]).length,
  );
}

test('a kill after any step leaves a long message whole or leaves nothing of it', async (t) => {
  const folder = storeFolder(t);
  const store = await folder.open();
  await store.commit([[createQueue(1)]]);
  // The files as a kill would leave them, with how many requests had been confirmed.
  const kills: [ReturnType<typeof storeFolder>, number][] = [];
  const { write, tokens } = stageOf(store, () => {
    const copy = storeFolder(t);
    cpSync(folder.path, copy.path, { recursive: true });
    kills.push([copy, tokens().length]);
  });
  await write(append(1, [LONG]));
  await write(remove(1, [1]));
  assert.ok(kills.filter(([, confirmed]) => confirmed === 0).length >= 3);
  for (const [copy, confirmed] of kills) {
    assert.deepEqual(verifyLmdbStore(copy.path).problems, []);
    const restarted = await copy.open();
    assertMessages(await stageOf(restarted).read(1), confirmed === 1 ? [LONG] : []);
    assert.deepEqual([restarted.liveBytes, await segmentRecordsIn(copy)], confirmed === 1 ? [LONG.length, 4] : [0, 0]);
  }
});

test('a damaged segment costs only its own message, in a read, a salvage and a removal', async (t) => {
  const [folder, salvaged] = [storeFolder(t), storeFolder(t)];
  const doomed = Buffer.from(LONG);
  doomed.write('the damaged place', SEGMENT_BYTES + 100);
  await stageOf(await folder.open()).write(createQueue(1), append(1, [doomed, LONG]));
  await folder.close();
  flipBitAt(folder.dataFile, readFileSync(folder.dataFile).indexOf('the damaged place'));

  const { problems, contents } = verifyLmdbStore(folder.path);
  assert.match(problems.join('\n'), /a segment is missing from the message record .*position 1\), in .*q1/);
  assert.equal(contents.messages, 1);
  const { lost } = await salvageLmdbStore(folder.path, salvaged.path);
  assert.deepEqual(
    lost.map(({ messages }) => messages),
    [1],
  );
  assertMessages(await stageOf(await salvaged.open()).read(1), [LONG]);
  assert.equal(await segmentRecordsIn(salvaged), 4);

  const { read, write } = stageOf(await folder.open());
  const page = await read(1);
  assertMessages(page, [LONG]);
  assert.deepEqual([page.positions, page.damaged], [[2], [{ position: 1, bytes: LONG.length }]]);
  await write(remove(1, [1]));
  await folder.close();
  assert.deepEqual(verifyLmdbStore(folder.path).problems, []);
});

test('a long message that is one record is still read, and a copy of a store has both forms', async (t) => {
  const [folder, copy] = [storeFolder(t), storeFolder(t)];
  const whole = packed('queue://q1', 'whole', SEGMENT_BYTES);
  const store = await folder.open();
  await store.commit([[createQueue(1), append(1, [whole])]]);
  await stageOf(store).write(append(1, [LONG]));
  await folder.close();
  await loadLmdbStore(copy.path, dumpLmdbStore(folder.path));
  const copied = await copy.open();
  const { read, write } = stageOf(copied);
  assertMessages(await read(1), [whole, LONG]);
  await write(remove(1, [1, 2]));
  assert.deepEqual([copied.liveBytes, await segmentRecordsIn(copy)], [0, 0]);
});
