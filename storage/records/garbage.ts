import type { StoreId } from '../../model/store/store-id.js';
import { keyOf, keysOfId, keysOfKind, Kind, type Key } from './keys.js';
import { membersOf } from './lanes/ranges.js';
import type { Records } from './records.js';
import { releaseSegments } from './segments.js';
import { RECORDS_PER_STEP } from './staging.js';
import type { WorkingSet } from './working-set.js';

/** Notes that a deleted destination, or a deleted subscription queue of the given topic, still has records. */
export function markAsGarbage(records: Records, id: StoreId, topic: StoreId | null): void {
  records.putValue(keyOf(Kind.garbage, id), topic);
}

export function hasGarbage(records: Records): boolean {
  return firstGarbage(records) !== undefined;
}

/** Runs one bounded step. All progress is stored, so the next step may follow a restart. */
export function collectGarbage(work: WorkingSet): void {
  const { records } = work;
  let budget = RECORDS_PER_STEP;
  for (let garbage = firstGarbage(records); garbage !== undefined; garbage = firstGarbage(records)) {
    const topic = records.requireValue<StoreId | null>(garbage);
    if (topic !== null && work.entity(topic) !== null) budget -= releaseRanges(work, garbage.id, topic, budget);
    releaseSegments(records, keysOfId(Kind.message, garbage.id));
    for (const kind of [Kind.ranges, Kind.references, Kind.redeliveries, Kind.message]) {
      if (budget <= 0) return;
      const keys = records.listKeys(keysOfId(kind, garbage.id), budget);
      for (const key of keys) records.remove(key);
      budget -= keys.length;
    }
    if (budget <= 0) return;
    records.remove(garbage);
    budget--;
  }
}

function firstGarbage(records: Records): Key | undefined {
  // Garbage records with id 0 describe staging areas.
  return records.listKeys([keyOf(Kind.garbage, 1), keysOfKind(Kind.garbage)[1]], 1)[0];
}

/** Returns how many messages it released, which is below the budget only if the subscription queue has no more. */
function releaseRanges(work: WorkingSet, subscriptionQueue: StoreId, topic: StoreId, budget: number): number {
  const { records } = work;
  let released = 0;
  while (released < budget) {
    const [key] = records.listKeys(keysOfId(Kind.ranges, subscriptionQueue), 1);
    if (key === undefined) break;
    const topicLane = work.topicLane(topic, key.lane);
    for (const offset of membersOf(records.requireValue<number[]>(key))) {
      topicLane.release(key.position + offset);
      released++;
    }
    records.remove(key);
  }
  return released;
}
