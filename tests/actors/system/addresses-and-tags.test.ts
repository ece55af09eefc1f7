import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { addressOf, shardFor, STORE_THREAD, threadOf } from '../../../actors/system/address.js';
import { STORE } from '../../../actors/system/store-mail.js';
import { addTags, forEachTag } from '../../../actors/system/tags.js';
import { MAX_WORKERS } from '../../../model/limits.js';

void test('an address gives its thread, even beyond 32 bits, and no shard is taken for the store', () => {
  assert.equal(threadOf(addressOf(MAX_WORKERS - 1, 2 ** 40)), MAX_WORKERS - 1);
  assert.equal(threadOf(STORE), STORE_THREAD);
  assert.ok(STORE_THREAD >= MAX_WORKERS);
});

void test('numbered destinations spread evenly over the shards', () => {
  for (const shards of [2, 3, 4, 8]) {
    const homes = Array.from({ length: 800 }, (_, number) => shardFor(`queue://orders.${number}`, shards));
    for (let shard = 0; shard < shards; shard++) {
      assert.ok(homes.filter((home) => home === shard).length > (0.8 * homes.length) / shards);
    }
  }
});

void test('tag ranges give back their tags in order, and a run takes one range', () => {
  const property = fc.property(fc.uniqueArray(fc.integer({ min: 1, max: 12 })), (tags) => {
    const ranges: number[] = [];
    for (const tag of tags) addTags(ranges, tag);
    const visited: number[] = [];
    forEachTag(ranges, (tag) => visited.push(tag));
    assert.deepEqual(visited, tags);
    assert.equal(ranges.length / 2, tags.filter((tag, index) => tags[index - 1] !== tag - 1).length);
  });
  fc.assert(property, { seed: 1 });
});
