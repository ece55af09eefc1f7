// For a longer run: DAMAGE_ROUNDS=20000 DAMAGE_SEED=7 TEST_FILE_SECONDS=3600 npm test -- random-damage
import assert from 'node:assert/strict';
import { cpSync, rmSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { StartupError } from '../../../model/errors.js';
import { openLmdbStore } from '../../../storage/lmdb/lmdb-store.js';
import { salvageLmdbStore } from '../../../storage/lmdb/repair/salvage.js';
import { verifyLmdbStore } from '../../../storage/lmdb/repair/verify.js';
import { StoreDamagedError } from '../../../storage/store.js';
import { temporaryFolder } from '../../support/broker-process.js';
import { append, remove, sequence } from '../helpers.js';
import * as damage from './damage-support.js';

const { PAGE_BYTES } = damage;
const ROUNDS = Number(process.env.DAMAGE_ROUNDS ?? 60);
const SEED = Number(process.env.DAMAGE_SEED ?? 1);

function harms(file: string) {
  const { meta, branches, leaves } = damage.pagesOf(file);
  const bytes = statSync(file).size;
  const anyPage = fc.nat(bytes / PAGE_BYTES - 1);
  const ends = [...leaves.slice(0, 2), ...leaves.slice(-2)];
  const page = fc.oneof(anyPage, fc.constantFrom(0, 1, meta.free.root ?? 0, ...branches, ...ends));
  // Headers and tables of contents are at the front of a page.
  const offset = fc.oneof(fc.nat(40), fc.nat(170), fc.nat(PAGE_BYTES - 1));
  const of = <Name extends string>(name: Name) => fc.constant(name);
  return fc.oneof(
    { weight: 6, arbitrary: fc.record({ harm: of('flip'), page, offset, bit: fc.nat(7) }) },
    fc.record({ harm: of('zero'), page }),
    fc.record({ harm: of('noise'), page, offset, noise: fc.uint8Array({ minLength: 1, maxLength: 512, size: 'max' }) }),
    fc.record({ harm: of('cut'), length: fc.nat(bytes - 1) }),
  );
}

/** Null if the damage was named. */
async function useStore(folder: string) {
  try {
    const store = await openLmdbStore(folder);
    try {
      const lines = (await damage.reportsDamage(store)) ? null : await damage.linesOf(store);
      // Writing goes through the list of free pages, and moves records between pages.
      await store.commit([[remove(1, sequence(1, 400)), append(2, [Buffer.alloc(30_000)])]]);
      await store.commit([[append(1, [Buffer.alloc(300)])]]);
      return lines;
    } finally {
      await store.close();
    }
  } catch (error) {
    if (error instanceof StartupError || error instanceof StoreDamagedError) return null;
    throw error;
  }
}

async function checkSalvage(folder: string, target: string, original: string[]) {
  const salvage = await salvageLmdbStore(folder, target).catch((error: Error) => {
    assert.match(error.message, /nothing to salvage/);
    assert.ok(statSync(join(folder, 'data.mdb')).size < 20 * PAGE_BYTES);
  });
  if (!salvage) return;
  const lines = (await damage.linesIn(target)).filter((line) => !line.startsWith('unclaimed'));
  const [before, after] = [new Set(original), new Set(lines)];
  assert.equal(after.size, lines.length, 'nothing is there twice');
  if (!salvage.countsAreComplete) return;
  assert.deepEqual(
    lines.filter((line) => !before.has(line)),
    [],
  );
  const counted = salvage.lost.reduce((sum, { messages }) => sum + messages, 0);
  assert.equal(counted, original.filter((line) => !after.has(line)).length, 'what is lost is counted');
}

test('whatever the damage, it is harmless or named, and a salvage counts what it loses', async (t) => {
  const root = temporaryFolder(t);
  const [sound, harmed, salvaged] = [join(root, 'sound'), join(root, 'harmed'), join(root, 'salvaged')];
  await damage.makeBusyStore(sound);
  const original = await damage.linesIn(sound);
  const file = join(harmed, 'data.mdb');
  let named = 0;
  const property = fc.asyncProperty(harms(join(sound, 'data.mdb')), async (step) => {
    for (const folder of [harmed, salvaged]) rmSync(folder, { recursive: true, force: true });
    cpSync(sound, harmed, { recursive: true });
    if (step.harm === 'flip') damage.flipBitAt(file, step.page * PAGE_BYTES + step.offset, step.bit);
    else if (step.harm === 'zero') damage.zeroPage(file, step.page);
    else if (step.harm === 'noise') damage.overwrite(file, step.page * PAGE_BYTES + step.offset, step.noise);
    else truncateSync(file, step.length);

    const isSound = verifyLmdbStore(harmed).sound;
    if (!isSound) await checkSalvage(harmed, salvaged, original);
    const lines = await useStore(harmed);
    if (isSound || lines !== null) assert.deepEqual(lines, original);
    if (isSound) assert.deepEqual(verifyLmdbStore(harmed).problems, []);
    else named++;
  });
  await fc.assert(property, { seed: SEED, numRuns: ROUNDS, endOnFailure: true });
  assert.ok(named > ROUNDS / 4, `only ${named} were damage`);
});
