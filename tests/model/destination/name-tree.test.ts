import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import type { Destination } from '../../../model/destination/destination.js';
import { NameTree } from '../../../model/destination/name-tree.js';
import { covers, overlaps } from '../../../model/destination/wildcard.js';

const names = (segments: string[], maxLength: number) =>
  fc
    .tuple(fc.constantFrom('queue', 'topic'), fc.array(fc.constantFrom(...segments), { minLength: 1, maxLength }))
    .map(([kind, parts]): Destination => `${kind}://${parts.join('.')}`);
const patterns = names(['a', 'b', '*', '>'], 3);

test('two patterns overlap exactly when some name matches both', () => {
  const tails = ['', '.a', '.b'];
  const paths = ['a', 'b'].flatMap((head) => tails.flatMap((second) => tails.map((third) => head + second + third)));
  const plain = paths.flatMap((path): Destination[] => [`queue://${path}`, `topic://${path}`]);
  fc.assert(
    fc.property(patterns, patterns, (one, other) => {
      const shared = plain.some((name) => covers(one, name) && covers(other, name));
      assert.equal(overlaps(one, other), shared);
    }),
    { seed: 5, numRuns: 2000 },
  );
});

test('a name tree finds what a scan would, and is empty again when all is removed', () => {
  fc.assert(
    fc.property(fc.array(patterns, { maxLength: 20 }), patterns, fc.nat(20), (filed, wanted, removed) => {
      const tree = new NameTree<number>();
      for (const [index, name] of filed.entries()) tree.add(name, index);
      for (const [index, name] of filed.slice(0, removed).entries()) tree.remove(name, index);
      const expected = filed.flatMap((name, index) => (index >= removed && overlaps(name, wanted) ? index : []));
      assert.deepEqual(new Set(tree.find(wanted)), new Set(expected));
      assert.equal(tree.count(wanted), expected.length);
      assert.equal(tree.isEmpty, removed >= filed.length);
    }),
    { seed: 6, numRuns: 1000 },
  );
});
