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

/** Most scans end within this many keys. A longer scan is repeated with its limit multiplied by `SCAN_GROWTH`. */
const FIRST_SCAN_KEYS = 20;
const SCAN_GROWTH = 16;

/** Predicts what the work will read. A hint affects only the number of round trips. */
export interface PrefetchHint {
  /** The ranges that the work reads in full. */
  readonly ranges?: readonly KeyRange[];
  /** The work reads the messages or jobs that it scans, up to these limits. */
  readonly page?: { readonly records: number; readonly bytes: number };
}

type Work<Result> = (records: Records) => Result | Promise<Result>;

/** Runs work on the records in PostgreSQL. The number of round trips does not depend on the number of records. */
export class RemoteRecords {
  private readonly cache = new RecordCache();

  constructor(private readonly session: FencedSession) {}

  /** Commits the changes that `work` makes. `work` may run several times, so it must have no other effect. */
  async run<Result>(work: Work<Result>, hint: PrefetchHint = {}): Promise<Result> {
    const fetched = new FetchedRecords(this.cache);
    if (hint.ranges !== undefined) {
      const scans = hint.ranges.map((range) => ({ range, want: rangeQueryOf(range, Infinity, true) }));
      await this.fetch(fetched, [], scans, Infinity);
    }
    for (;;) {
      const speculative = new SpeculativeRecords(fetched);
      const outcome = await attempt(work, speculative);
      if (outcome !== null) {
        await fetched.saveToCache();
        await this.commit(speculative);
        return outcome.result;
      }
      const lookUps = Array.from(speculative.missingKeys.values(), ({ key, withValue }) => ({
        key,
        want: rangeQueryOf([key, key], 1, withValue || !holdsClientData(key)),
      }));
      const scans = Array.from(speculative.missingRanges.values(), (range) => ({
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
    const queries = [...lookUps, ...scans].map(({ want }) => want);
    const rows = await fetchRows((query, bytes) => this.session.read<FetchedRow>(query, bytes), queries, maxBytes);
    const found = queries.map((): NamedKey[] => []);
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

  private async commit(speculative: SpeculativeRecords): Promise<void> {
    const removed: Buffer[] = [];
    const rows: StoredRow[] = [];
    const cacheUpdates: [NamedKey, FetchedRecord][] = [];
    let bytes = 0;
    await forEachYielding(speculative.allChanges(), ({ key, payload }) => {
      const row = payload && rowOf({ key, payload });
      if (row === null) removed.push(encodeKey(key));
      else rows.push(row);
      cacheUpdates.push([key, payload === null ? ABSENT : { length: payload.length, payload }]);
      bytes += KEY_BYTES + (row?.value.length ?? 0);
    });
    if (cacheUpdates.length === 0) return;
    const writes = [...deleteStatementsOf(removed)];
    await forEachYielding(upsertStatementsOf(rows), (write) => writes.push(write));
    await this.session.write(writes, bytes);
    await forEachYielding(cacheUpdates, ([key, entry]) => this.cache.set(key, entry));
  }
}

/**
 * Returns null if the work used unfetched records. Its error is then ignored, since a real error recurs on the retry.
 */
async function attempt<Result>(
  work: Work<Result>,
  speculative: SpeculativeRecords,
): Promise<{ result: Result } | null> {
  try {
    const result = await work(speculative);
    return speculative.isSpeculative ? null : { result };
  } catch (error) {
    if (speculative.isSpeculative) return null;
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
