import { asBuffer } from '../../model/codec/mutf8.js';
import { isShared } from '../../model/message/shared-bytes.js';
import { Kind, type Key, type KeyRange } from '../records/keys.js';
import { damagedRecordError, Records } from '../records/records.js';
import { mergeChanges, type Change, type ChangeSet } from './change-set.js';
import type { LmdbRecords } from './lmdb-records.js';

const MAX_REMEMBERED_ENTITIES = 4096;

/** The store as it is now: what LMDB has, under the changes that have yet to reach it. */
export class RecentRecords extends Records {
  readonly isSpeculative = false;
  /** The changes of the commit that is being made, and what each has replaced. */
  private draft: Change[] = [];
  private replaced: (Change | undefined)[] = [];
  /** Every commit reads these and hardly any writes them, so without this each would have to open LMDB for reading. */
  private readonly entities = new Map<number, Buffer>();

  constructor(
    readonly base: LmdbRecords,
    private readonly changes: ChangeSet,
  ) {
    super();
  }

  /** How many records a checkpoint would write. */
  get changeCount(): number {
    return this.changes.size;
  }

  /** Runs `change`, and hands what it did to `keep`. If either throws, all of that is undone. */
  transact<Result>(change: () => Result, keep: (draft: readonly Change[]) => void): Result {
    try {
      const result = change();
      if (this.draft.length > 0) keep(this.draft);
      return result;
    } catch (error) {
      for (let last = this.draft.pop(); last; last = this.draft.pop()) this.changes.set(last.key, this.replaced.pop());
      throw error;
    } finally {
      this.draft = [];
      this.replaced = [];
    }
  }

  /** Inside an LMDB transaction. `forget` follows once that is committed. */
  flushToLmdb(): void {
    for (const { key, payload } of this.changes.all()) {
      if (payload === null) this.base.remove(key);
      else this.base.putBytes(key, payload);
    }
  }

  clearChanges(): void {
    this.changes.clear();
    this.entities.clear();
  }

  has(key: Key): boolean {
    const change = this.changes.get(key);
    return change === undefined ? this.base.has(key) : change.payload !== null;
  }

  payloadLength(key: Key): number | undefined {
    const change = this.changes.get(key);
    return change === undefined ? this.base.payloadLength(key) : change.payload?.length;
  }

  requireBytes(key: Key): Buffer {
    const change = this.changes.get(key);
    if (change?.payload === null) throw damagedRecordError(key, 'is missing');
    return change?.payload ?? this.base.requireBytes(key);
  }

  putBytes(key: Key, payload: Uint8Array): void {
    this.add({ key, payload: isShared(payload) ? asBuffer(payload) : Buffer.from(payload) });
  }

  remove(key: Key): void {
    this.add({ key, payload: null });
  }

  keys(range: KeyRange): Iterable<Key> {
    const changes = this.changes.within(range);
    return changes.length === 0 ? this.base.keys(range) : mergeChanges(this.base.keys(range), same, changes, same);
  }

  protected peekPayload(key: Key): Buffer | undefined {
    const change = this.changes.get(key);
    if (change !== undefined) return change.payload ?? undefined;
    return key.kind === Kind.entity ? this.entity(key) : this.base.peekPayload(key);
  }

  private entity(key: Key): Buffer | undefined {
    const known = this.entities.get(key.id);
    if (known !== undefined) return known;
    const payload = this.base.peekPayload(key);
    if (payload && this.entities.size < MAX_REMEMBERED_ENTITIES) this.entities.set(key.id, Buffer.from(payload));
    return payload;
  }

  private add(change: Change): void {
    this.draft.push(change);
    this.replaced.push(this.changes.add(change));
  }
}

function same(key: Key): Key {
  return key;
}
