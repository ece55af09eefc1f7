import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Placement } from '../../../actors/registry/placement.js';

function placeMany(placement: Placement, count: number, creatorShard: number | null) {
  const shards = Array.from({ length: count }, (_, index) =>
    placement.place(`queue://${creatorShard}.${index}`, creatorShard),
  );
  return shards.filter((shard) => shard === 0).length / count;
}

test('a few destinations go to the shard of the sockets, and many are spread', () => {
  assert.equal(placeMany(new Placement(2, 0), 32, null), 1);
  assert.ok(Math.abs(placeMany(new Placement(2, 0), 10_000, null) - 0.5) < 0.02);
});

test("a destination goes to its creator's shard however many others there are", () => {
  const placement = new Placement(2, 0);
  placeMany(placement, 10_000, null);
  assert.equal(placeMany(placement, 500, 0), 1);
});

test('makers on one shard cannot leave the others empty', () => {
  assert.ok(placeMany(new Placement(2, null), 10_000, 0) < 0.6);
});
