import { NO_PRIORITY_LANE } from '../../model/store/store-operations.js';
import { compareKeys, isAfter, Kind, type Key, type KeyRange } from '../records/keys.js';

export interface Change {
  readonly key: Key;
  /** Null for a removal. */
  readonly payload: Buffer | null;
}

const LANES = NO_PRIORITY_LANE + 1;

/** The latest change to each changed record. */
export class ChangeSet {
  size = 0;
  /** By kind and lane, then id, then position. Numbers make far cheaper keys than text would. */
  private readonly lanes = new Map<number, Map<number, Map<number, Change>>>();

  get({ kind, id, lane, position }: Key): Change | undefined {
    return this.lanes
      .get(kind * LANES + lane)
      ?.get(id)
      ?.get(position);
  }

  /** Returns the earlier change to the same key, if any. */
  add(change: Change): Change | undefined {
    const { key, payload } = change;
    const before = this.get(key);
    // Positions are never reused, so a message added in this set is not in LMDB, and its removal need not be kept.
    const cancels = payload === null && key.kind === Kind.message && Boolean(before?.payload);
    this.set(key, cancels ? undefined : change);
    return before;
  }

  set(key: Key, change: Change | undefined): void {
    const changes = this.changesInLane(key);
    this.size -= changes.size;
    if (change === undefined) changes.delete(key.position);
    else changes.set(key.position, change);
    this.size += changes.size;
  }

  /** The changes in a range, in key order. */
  within([first, last]: KeyRange): Change[] {
    const found: Change[] = [];
    const isOfOneId = first.kind === last.kind && first.id === last.id;
    for (let slot = first.kind * LANES; slot < (last.kind + 1) * LANES; slot++) {
      const byId = this.lanes.get(slot);
      if (byId === undefined) continue;
      for (const changes of isOfOneId ? [byId.get(first.id)] : byId.values()) {
        for (const change of changes?.values() ?? []) {
          if (!isAfter(first, change.key) && !isAfter(change.key, last)) found.push(change);
        }
      }
    }
    return found.sort(byKey);
  }

  /** All changes in key order, which is the order that LMDB writes fastest. */
  all(): Change[] {
    const found: Change[] = [];
    for (const byId of this.lanes.values()) {
      for (const changes of byId.values()) for (const change of changes.values()) found.push(change);
    }
    return found.sort(byKey);
  }

  clear(): void {
    this.lanes.clear();
    this.size = 0;
  }

  private changesInLane({ kind, id, lane }: Key): Map<number, Change> {
    let byId = this.lanes.get(kind * LANES + lane);
    if (byId === undefined) this.lanes.set(kind * LANES + lane, (byId = new Map<number, Map<number, Change>>()));
    let changes = byId.get(id);
    if (changes === undefined) byId.set(id, (changes = new Map<number, Change>()));
    return changes;
  }
}

/** Applies the changes to `older`. Both inputs and the result are in key order. */
export function* mergeChanges<Item>(
  older: Iterable<Item>,
  keyOf: (item: Item) => Key,
  changes: readonly Change[],
  itemOf: (key: Key, payload: Buffer) => Item,
): Generator<Item> {
  let next = 0;
  for (const item of older) {
    let isReplaced = false;
    for (let change = changes[next]; change && !isAfter(change.key, keyOf(item)); change = changes[++next]) {
      isReplaced = compareKeys(change.key, keyOf(item)) === 0;
      if (change.payload) yield itemOf(change.key, change.payload);
    }
    if (!isReplaced) yield item;
  }
  for (const { key, payload } of changes.slice(next)) if (payload) yield itemOf(key, payload);
}

function byKey(one: Change, other: Change): number {
  return compareKeys(one.key, other.key);
}
