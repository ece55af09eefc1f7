import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { SequenceList } from '../../../model/support/sequence-list.js';

void test('a sequence list behaves as a sorted array does, through holes and compaction', () => {
  const changes = fc.array(fc.tuple(fc.constantFrom('push', 'remove', 'removeAny'), fc.nat(400)), {
    maxLength: 600,
    size: 'max',
  });
  const property = fc.property(changes, (script) => {
    const list = new SequenceList<number>();
    let keys = Array.from({ length: 60 }, (_, index) => index);
    for (const key of keys) list.push(key, key);
    let last = keys.length;
    for (const [change, number] of script) {
      if (change === 'push') {
        last += 1 + (number % 3);
        list.push(last, last);
        keys.push(last);
      } else {
        const key = change === 'remove' ? (keys[number % keys.length] ?? 0) : number;
        assert.equal(list.remove(key), keys.includes(key) ? key : undefined);
        keys = keys.filter((other) => other !== key);
      }
      const onward = keys.filter((key) => key >= number);
      assert.deepEqual([list.size, list.first, list.firstFrom(number)], [keys.length, keys[0], onward[0]]);
      assert.equal(list.get(number), keys.includes(number) ? number : undefined);
      assert.equal(
        list.find((key) => key >= number),
        onward[0],
      );
      assert.deepEqual(
        list.between(number, number + 9),
        onward.filter((key) => key <= number + 9),
      );
    }
    assert.deepEqual(list.takeAll(), keys);
    assert.deepEqual([list.size, list.first, list.values()], [0, undefined, []]);
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});
