import { LRUCache } from 'lru-cache';
import { Kind, type Key, type KeyRange } from '../records/keys.js';
import { forEachYielding } from './for-each-yielding.js';

const CACHE_BYTES = 32 * 1024 * 1024;
/** Roughly what the name and the objects of one entry take. */
const ENTRY_BYTES = 200;

const BULKY_KINDS: ReadonlySet<number> = new Set([Kind.message, Kind.job, Kind.branchMessage, Kind.segment]);

/** What is known of a record. */
export interface FetchedRecord {
  /** Of its payload. */
  readonly length: number;
  /** Null if only the length is known. */
  readonly payload: Buffer | null;
  /** It has been fetched, and fails its checksum. */
  readonly isDamaged?: true;
}

/** Told by its identity. */
export const ABSENT: FetchedRecord = { length: 0, payload: null };

export interface NamedKey extends Key {
  readonly name: string;
}

/** The first keys of a range. */
export interface FetchedRange {
  readonly keys: NamedKey[];
  /** If there are this many, the range may have more. */
  readonly limit: number;
}

/** Whether it holds what clients sent. Such values are fetched only when they are needed, and never cached. */
export function holdsClientData({ kind }: Key): boolean {
  return BULKY_KINDS.has(kind);
}

export function keyNameOf({ kind, id, lane, position }: Key): string {
  return `${kind}/${id}/${lane}/${position}`;
}

export function toNamedKey(key: Key, name: string = keyNameOf(key)): NamedKey {
  return { kind: key.kind, id: key.id, lane: key.lane, position: key.position, name };
}

export function rangeNameOf([first, last]: KeyRange): string {
  return `${keyNameOf(first)} ${keyNameOf(last)}`;
}

/** Lasts for one term, in which nobody else writes. So a commit mostly has to read nothing. */
export class RecordCache {
  private readonly facts = new LRUCache<string, FetchedRecord>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ payload }) => (payload === null ? ENTRY_BYTES : 2 * ENTRY_BYTES + payload.length),
  });

  get(name: string): FetchedRecord | undefined {
    return this.facts.get(name);
  }

  set(key: NamedKey, fact: FetchedRecord): void {
    const { length, payload } = fact;
    if (holdsClientData(key) && fact === ABSENT) this.facts.delete(key.name);
    else if (payload === null) this.facts.set(key.name, fact);
    else this.facts.set(key.name, { length, payload: holdsClientData(key) ? null : copyOf(payload) });
  }
}

function isWhole(fact: FetchedRecord | undefined): boolean {
  return fact !== undefined && (fact.payload !== null || fact.isDamaged === true);
}

/** A small buffer is a slice of a larger block, which it would keep alive. */
function copyOf(value: Buffer): Buffer {
  const copy = Buffer.allocUnsafeSlow(value.length);
  value.copy(copy);
  return copy;
}

/** What one call to the store has fetched, on top of the cache. It forgets nothing, so the call comes to an end. */
export class FetchedRecords {
  readonly scans = new Map<string, FetchedRange>();
  private readonly fetched = new Map<string, { readonly key: NamedKey; readonly fact: FetchedRecord }>();

  constructor(private readonly cache: RecordCache) {}

  get(name: string): FetchedRecord | undefined {
    return this.fetched.get(name)?.fact ?? this.cache.get(name);
  }

  add(key: NamedKey, fact: FetchedRecord): void {
    if (isWhole(fact) || !isWhole(this.get(key.name))) this.fetched.set(key.name, { key, fact });
  }

  /** Not before the call ends, since it can push out what the call relies on. */
  saveToCache(): Promise<void> {
    return forEachYielding(this.fetched.values(), ({ key, fact }) => this.cache.set(key, fact));
  }
}
