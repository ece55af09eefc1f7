import assert from 'node:assert/strict';
import { test, type TestContext } from 'node:test';
import type { Store } from '../../../storage/store.js';
import { addBranchPart, append, bodiesOf, branchPart, prepareBranch } from '../helpers.js';

const branchesOf = async (store: Store) => (await store.catalog()).branches;

/** What every store must do with prepared XA branches. `open` gives a store that has queue 1. */
export function testBranchContract(open: (t: TestContext) => Promise<Store>) {
  test('a branch keeps a copy of its parts, which may come before it in its write batch', async (t) => {
    const store = await open(t);
    const large = 2 ** 48 - 1;
    const makeParts = () => [branchPart(1, ['a', '', 'bb'], [4, 5]), branchPart(0, ['cccc'])] as const;
    const [first, second] = makeParts();
    await store.commit([
      [addBranchPart(large, first), prepareBranch(large), addBranchPart(large, second)],
      [prepareBranch(0)],
    ]);
    for (const message of first.messages) message.fill(0);
    assert.deepEqual(await branchesOf(store), [
      { branch: 0, xid: 'xid 0', parts: [] },
      { branch: large, xid: `xid ${large}`, parts: makeParts() },
    ]);
    assert.equal(store.liveBytes, 7);
  });

  test('the end of a branch takes its parts and nothing else, and its number can be used again', async (t) => {
    const store = await open(t);
    await store.commit([[append(1, ['held'])], [prepareBranch(1), addBranchPart(1, branchPart(1, ['sent'], [1]))]]);
    await store.commit([[1, 1, 2].map((branch) => ({ op: 'endBranch', branch }))]);
    assert.deepEqual([await branchesOf(store), await bodiesOf(store, 1), store.liveBytes], [[], ['held'], 4]);
    await store.commit([[prepareBranch(1)]]);
    assert.deepEqual(await branchesOf(store), [{ branch: 1, xid: 'xid 1', parts: [] }]);
  });

  test('a part outlasts its owner, but is dropped if it has no branch', async (t) => {
    const store = await open(t);
    const part = branchPart(1, ['kept']);
    await store.commit([
      [addBranchPart(1, branchPart(1, ['stray']))],
      [prepareBranch(1), addBranchPart(1, part)],
      [{ op: 'deleteDestination', id: 1 }],
    ]);
    assert.deepEqual([await branchesOf(store), store.liveBytes], [[{ branch: 1, xid: 'xid 1', parts: [part] }], 4]);
  });
}
