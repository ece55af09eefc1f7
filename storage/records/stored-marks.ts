import type { StoreId } from '../../model/store-operations.js';
import { NO_MARK, type Mark } from '../mark.js';
import { digestOf, MAX_MARKS, type Marks } from '../resends.js';
import { keyOf, keysOfKind, Kind, type Key } from './keys.js';
import type { Records } from './records.js';

export type PackedMark = [digest: string, runs: Mark, stamp: number];
type PackedAge = [destination: StoreId, slot: number];
type PackedMarkTotals = [count: number, lastStamp: number];

/** How much of the digest is in the key. Two producers that share a slot displace each other, but are never mixed up. */
const SLOT_BYTES = 6;

interface LoadedMark {
  readonly key: Key;
  readonly digest: string;
  runs: Mark;
}

/** The marks that one transaction has met. Each is read once, and written once by `save`. */
export class StoredMarks implements Marks {
  private readonly loaded = new Map<string, LoadedMark>();
  private readonly changed = new Set<LoadedMark>();

  constructor(private readonly records: Records) {}

  get(destination: StoreId, producerId: string): Mark {
    return this.load(destination, producerId).runs;
  }

  set(destination: StoreId, producerId: string, runs: Mark): void {
    const mark = this.load(destination, producerId);
    mark.runs = runs;
    this.changed.add(mark);
  }

  /** Takes over another store's mark, whose producer is known only by its digest. */
  adopt(key: Key, [digest, runs]: PackedMark): void {
    this.changed.add({ key, digest, runs });
  }

  save(): void {
    if (this.changed.size === 0) return;
    const { records } = this;
    let [count, stamp] = records.getValue<PackedMarkTotals>(keyOf(Kind.markTotals)) ?? [0, 0];
    for (const { key, digest, runs } of this.changed) {
      const [, , formerStamp] = records.getValue<PackedMark>(key) ?? [];
      if (formerStamp === undefined) count++;
      else records.remove(ageKey(formerStamp));
      records.putValue(key, [digest, runs, ++stamp] satisfies PackedMark);
      records.putValue(ageKey(stamp), [key.id, key.position] satisfies PackedAge);
    }
    if (count > MAX_MARKS) this.removeOldest(count - MAX_MARKS);
    records.putValue(keyOf(Kind.markTotals), [Math.min(count, MAX_MARKS), stamp] satisfies PackedMarkTotals);
  }

  private load(destination: StoreId, producerId: string): LoadedMark {
    const name = `${destination}/${producerId}`;
    let mark = this.loaded.get(name);
    if (mark === undefined) {
      const digestBytes = digestOf(producerId);
      const digest = digestBytes.toString('base64');
      const key = markKey(destination, digestBytes.readUIntBE(0, SLOT_BYTES));
      const stored = this.records.getValue<PackedMark>(key);
      mark = { key, digest, runs: stored?.[0] === digest ? stored[1] : NO_MARK };
      this.loaded.set(name, mark);
    }
    return mark;
  }

  private removeOldest(count: number): void {
    for (const key of this.records.listKeys(keysOfKind(Kind.markAge), count)) {
      this.records.remove(markKey(...this.records.requireValue<PackedAge>(key)));
      this.records.remove(key);
    }
  }
}

function markKey(destination: StoreId, slot: number): Key {
  return keyOf(Kind.mark, destination, 0, slot);
}

function ageKey(stamp: number): Key {
  return keyOf(Kind.markAge, 0, 0, stamp);
}
