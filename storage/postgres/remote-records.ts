import { checkedRecord, decodeKey } from '../records/intact-record.js';
import { encodeKey, KEY_BYTES, type KeyRange } from '../records/keys.js';
import { CHECKSUM_BYTES, type Records } from '../records/records.js';
import type { FencedSession } from './fenced-session.js';
import {
  ABSENT,
  holdsClientData,
  FetchedRecords,
  toNamedKey,
  rangeNameOf,
  RecordCache,
  type FetchedRecord,
  type NamedKey,
} from './fetched-records.js';
import { forEachYielding } from './for-each-yielding.js';
import {
  fetchRows,
  upsertStatementsOf,
  deleteStatementsOf,
  rangeQueryOf,
  type FetchedRow,
  type RangeQuery,
} from './record-table.js';
import { SpeculativeRecords } from './speculative-records.js';
import { rowOf, type StoredRow } from './stored-row.js';

/** Most scans end within this many keys. One that does not is made again, this many times as long. */
const FIRST_SCAN_KEYS = 20;
const SCAN_GROWTH = 16;

/** What a piece of work is going to read, as far as its caller knows. It decides only how many round trips it takes. */
export interface PrefetchHint {
  /** Ranges that it reads whole. */
  readonly ranges?: readonly KeyRange[];
  /** It reads the messages or jobs that it scans, until it has this many, or this many bytes. */
  readonly page?: { readonly records: number; readonly bytes: number };
}

type Work<Result> = (records: Records) => Result | Promise<Result>;

/** Does work on the records in PostgreSQL, in a number of round trips that does not depend on how many it touches. */
export class RemoteRecords {
  private readonly cache = new RecordCache();

  constructor(private readonly session: FencedSession) {}

  /** Commits what `work` changes. It may be called several times, so it must have no other effect. */
  async run<Result>(work: Work<Result>, hint: PrefetchHint = {}): Promise<Result> {
    const fetched = new FetchedRecords(this.cache);
    if (hint.ranges !== undefined) {
      const scans = hint.ranges.map((range) => ({ range, want: rangeQueryOf(range, Infinity, true) }));
      await this.fetch(fetched, [], scans, Infinity);
    }
    for (;;) {
      const draft = new SpeculativeRecords(fetched);
      const outcome = await attempt(work, draft);
      if (outcome !== null) {
        await fetched.saveToCache();
        await this.commit(draft);
        return outcome.result;
      }
      const lookUps = Array.from(draft.missingKeys.values(), ({ key, withValue }) => ({
        key,
        want: rangeQueryOf([key, key], 1, withValue || !holdsClientData(key)),
      }));
      const scans = Array.from(draft.missingRanges.values(), (range) => ({
        range,
        want: longerScan(range, fetched, hint),
      }));
      await this.fetch(fetched, lookUps, scans, hint.page?.bytes ?? Infinity);
    }
  }

  private async fetch(
    fetched: FetchedRecords,
    lookUps: readonly { key: NamedKey; want: RangeQuery }[],
    scans: readonly { range: KeyRange; want: RangeQuery }[],
    maxBytes: number,
  ): Promise<void> {
    const wants = [...lookUps, ...scans].map(({ want }) => want);
    const rows = await fetchRows((query, bytes) => this.session.read<FetchedRow>(query, bytes), wants, maxBytes);
    const found = wants.map((): NamedKey[] => []);
    await forEachYielding(rows, (row) => {
      const key = toNamedKey(decodeKey(row.key));
      fetched.add(key, fetchedRecordOf(row));
      found[row.want - 1]?.push(key);
    });
    for (const [index, { key }] of lookUps.entries()) if (found[index]?.length === 0) fetched.add(key, ABSENT);
    for (const [index, { range, want }] of scans.entries()) {
      fetched.scans.set(rangeNameOf(range), { keys: found[lookUps.length + index] ?? [], limit: want.limit });
    }
  }

  private async commit(draft: SpeculativeRecords): Promise<void> {
    const removed: Buffer[] = [];
    const rows: StoredRow[] = [];
    const facts: [NamedKey, FetchedRecord][] = [];
    let bytes = 0;
    await forEachYielding(draft.allChanges(), ({ key, payload }) => {
      const row = payload && rowOf({ key, payload });
      if (row === null) removed.push(encodeKey(key));
      else rows.push(row);
      facts.push([key, payload === null ? ABSENT : { length: payload.length, payload }]);
      bytes += KEY_BYTES + (row?.value.length ?? 0);
    });
    if (facts.length === 0) return;
    const writes = [...deleteStatementsOf(removed)];
    await forEachYielding(upsertStatementsOf(rows), (write) => writes.push(write));
    await this.session.write(writes, bytes);
    await forEachYielding(facts, ([key, fact]) => this.cache.set(key, fact));
  }
}

/** Null if it rested on a guess. An error may be the guess's too, and if not it comes again. */
async function attempt<Result>(work: Work<Result>, draft: SpeculativeRecords): Promise<{ result: Result } | null> {
  try {
    const result = await work(draft);
    return draft.isSpeculative ? null : { result };
  } catch (error) {
    if (draft.isSpeculative) return null;
    throw error;
  }
}

function fetchedRecordOf({ key, length: valueBytes, value }: FetchedRow): FetchedRecord {
  const length = valueBytes - CHECKSUM_BYTES;
  if (value === null) return { length, payload: null };
  const record = checkedRecord(key, value);
  return record === null ? { length, payload: null, isDamaged: true } : { length, payload: record.payload };
}

function longerScan(range: KeyRange, fetched: FetchedRecords, { page }: PrefetchHint): RangeQuery {
  const [first] = range;
  const isPage = page !== undefined && holdsClientData(first);
  const last = fetched.scans.get(rangeNameOf(range));
  const firstLimit = isPage ? page.records + 1 : FIRST_SCAN_KEYS;
  return rangeQueryOf(
    range,
    last === undefined ? firstLimit : last.limit * SCAN_GROWTH,
    isPage || !holdsClientData(first),
  );
}
