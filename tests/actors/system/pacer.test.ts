import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import type { Done } from '../../../actors/system/done.js';
import { Pacer } from '../../../actors/system/pacer.js';
import { VirtualClock } from '../../../broker/testing/virtual-clock.js';
import type { Failure } from '../../../model/errors.js';
import { BOUNDS } from '../../../model/limits.js';

function pacerWith(workPerTurn: number) {
  const clock = new VirtualClock(0);
  return { clock, pacer: new Pacer(clock, { ...BOUNDS, workPerTurn }) };
}

test('tasks share one budget for each turn, and take turns', () => {
  const { clock, pacer } = pacerWith(3);
  let log = '';
  function* task(letter: string, steps: number) {
    for (let step = 0; step < steps; step++) {
      log += letter;
      yield 1;
    }
  }
  pacer.run(task('a', 2));
  pacer.run(task('b', 8));
  pacer.run(task('c', 2));
  // Another turn of the actors within the same turn of the event loop.
  pacer.endTurn();
  pacer.run(task('d', 1));
  while (clock.hasDueTimer) {
    log += '|';
    clock.fire();
  }
  assert.equal(log, 'aab|bbb|ccd|bbb|b');
  pacer.endTurn();
  pacer.run(task('e', 2));
  assert.deepEqual([log.slice(-3), clock.hasDueTimer], ['bee', false]);
});

test('a gather begins its items in order, keeps to its window, and ends once with the first failure', () => {
  const fates = fc.array(fc.record({ endsAtOnce: fc.boolean(), fails: fc.boolean() }), { maxLength: 40, size: 'max' });
  const small = fc.integer({ min: 1, max: 8 });
  fc.assert(
    fc.property(
      fates,
      small,
      fc.constantFrom(1, 5, 512),
      fc.infiniteStream(fc.nat()),
      (items, atOnce, budget, picks) => {
        const { clock, pacer } = pacerWith(budget);
        const [begun, open, failures] = [[] as unknown[], [] as (() => void)[], [] as Failure[]];
        const outcomes: (Failure | null)[] = [];
        const work = (item: (typeof items)[number], done: Done) => {
          const failure: Failure | null = item.fails ? { code: 'gone', reason: String(begun.length) } : null;
          const end = () => {
            if (failure) failures.push(failure);
            done(failure);
          };
          begun.push(item);
          assert.ok(open.length < atOnce);
          if (item.endsAtOnce) end();
          else open.push(end);
        };
        pacer.gather(items, work, (failure) => outcomes.push(failure), { atOnce });
        while (open.length > 0 || clock.hasDueTimer) {
          assert.equal(outcomes.length, Number(begun.length === items.length && open.length === 0));
          const pick = picks.next().value % (open.length + Number(clock.hasDueTimer));
          if (pick === open.length) clock.fire();
          else open.splice(pick, 1)[0]?.();
        }
        assert.deepEqual([begun, outcomes], [items, [failures[0] ?? null]]);
      },
    ),
    { seed: 15, numRuns: 500 },
  );
});
