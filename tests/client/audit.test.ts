import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import type { Delivery } from '../../client/consuming/delivery.js';
import { DuplicateAudit } from '../../client/consuming/duplicate-audit.js';

function deliveryOf(producer: number, name: string, producerSequenceId: number) {
  const producerId = { connectionId: 'c', sessionId: 1, value: producer };
  return { destination: { name }, wire: { messageId: { producerId, producerSequenceId, textView: null } } } as Delivery;
}

test('the audit drops no new message, and knows every recent one', () => {
  const nearAWrap = fc.tuple(fc.nat(6), fc.integer({ min: 1, max: 9 })).map(([laps, rest]) => laps * 8192 + rest);
  const arrivals = fc.array(fc.tuple(fc.nat(1), fc.constantFrom('a', 'b'), nearAWrap), { maxLength: 200, size: 'max' });
  const property = fc.property(arrivals, (list) => {
    const audit = new DuplicateAudit();
    const bySource = new Map<string, number[]>();
    for (const [producer, name, sequence] of list) {
      const earlier = bySource.get(name + producer) ?? [];
      const isKnown = earlier.includes(sequence) && sequence > Math.max(...earlier) - 16_384;
      assert.equal(audit.isDuplicate(deliveryOf(producer, name, sequence)), isKnown);
      bySource.set(name + producer, [...earlier, sequence]);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test('it forgets the producer that has been silent for longest', () => {
  const audit = new DuplicateAudit();
  for (let producer = 0; producer <= 1024; producer++) audit.isDuplicate(deliveryOf(producer, 'a', 1));
  assert.deepEqual(
    [1, 0].map((producer) => audit.isDuplicate(deliveryOf(producer, 'a', 1))),
    [true, false],
  );
});
