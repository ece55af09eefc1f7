import { keysOfKind, Kind, type Key } from './keys.js';
import { AREA_KEYS, ownerOfArea, RECORDS_PER_STEP, type PackedStagingArea } from './staging.js';
import type { WorkingSet } from './working-set.js';

/** One bounded step. Says whether more may remain. */
export function discardStaged(work: WorkingSet): boolean {
  const { records } = work;
  const keys = records.listKeys(AREA_KEYS, RECORDS_PER_STEP);
  let budget = RECORDS_PER_STEP;
  for (const key of keys) {
    const owner = ownerOfArea(key);
    const [, end] = records.requireValue<PackedStagingArea>(key);
    budget -= work.staging.discard(owner, budget) + 1;
    // Positions are never used again.
    if (owner.kind === Kind.message && !records.has(key)) work.destinationLane(owner.id, owner.lane)?.skipTo(end);
    if (budget <= 0) break;
  }
  return budget <= 0;
}

export function finishRemoval(work: WorkingSet, key: Key): number {
  const positions = work.staging.takeRemoval(key);
  const lane = work.backlogLane(key.id, key.lane);
  for (const position of positions) lane?.remove(position);
  return positions.length;
}

/** One bounded step. Says whether more may remain. */
export function finishRemovals(work: WorkingSet): boolean {
  let budget = RECORDS_PER_STEP;
  for (const key of work.records.listKeys(keysOfKind(Kind.removal), RECORDS_PER_STEP)) {
    if (budget > 0) budget -= finishRemoval(work, key);
  }
  return budget <= 0;
}
