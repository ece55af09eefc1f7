import { checkedRecord, keyIn } from '../records/intact-record.js';
import { bytesOfKey, KEY_BYTES, type KeyRange } from '../records/keys.js';
import { CHECKSUM_BYTES, type Records } from '../records/records.js';
import { Draft } from './draft.js';
import type { FencedSession } from './fenced-session.js';
import { ABSENT, isBulky, Knowledge, named, nameOfRange, RecordCache, type Fact, type NamedKey } from './knowledge.js';
import { forEachPaced } from './pace.js';
import { fetchRows, putsOf, removalsOf, wantOf, type Row, type Want } from './record-table.js';
import { rowOf, type StoredRow } from './stored-row.js';

/** Most scans end within this many keys. One that does not is made again, this many times as long. */
const FIRST_SCAN_KEYS = 20;
const SCAN_GROWTH = 16;

/** What a piece of work is going to read, as far as its caller knows. It decides only how many round trips it takes. */
export interface Forecast {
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
  async run<Result>(work: Work<Result>, forecast: Forecast = {}): Promise<Result> {
    const knowledge = new Knowledge(this.cache);
    if (forecast.ranges !== undefined) {
      const scans = forecast.ranges.map((range) => ({ range, want: wantOf(range, Infinity, true) }));
      await this.fetch(knowledge, [], scans, Infinity);
    }
    for (;;) {
      const draft = new Draft(knowledge);
      const outcome = await attempt(work, draft);
      if (outcome !== null) {
        await knowledge.remember();
        await this.commit(draft);
        return outcome.result;
      }
      const lookUps = Array.from(draft.lackedKeys.values(), ({ key, withValue }) => ({
        key,
        want: wantOf([key, key], 1, withValue || !isBulky(key)),
      }));
      const scans = Array.from(draft.lackedRanges.values(), (range) => ({
        range,
        want: longerScan(range, knowledge, forecast),
      }));
      await this.fetch(knowledge, lookUps, scans, forecast.page?.bytes ?? Infinity);
    }
  }

  private async fetch(
    knowledge: Knowledge,
    lookUps: readonly { key: NamedKey; want: Want }[],
    scans: readonly { range: KeyRange; want: Want }[],
    maxBytes: number,
  ): Promise<void> {
    const wants = [...lookUps, ...scans].map(({ want }) => want);
    const rows = await fetchRows((query, bytes) => this.session.read<Row>(query, bytes), wants, maxBytes);
    const found = wants.map((): NamedKey[] => []);
    await forEachPaced(rows, (row) => {
      const key = named(keyIn(row.key));
      knowledge.learn(key, factOf(row));
      found[row.want - 1]?.push(key);
    });
    for (const [index, { key }] of lookUps.entries()) if (found[index]?.length === 0) knowledge.learn(key, ABSENT);
    for (const [index, { range, want }] of scans.entries()) {
      knowledge.scans.set(nameOfRange(range), { keys: found[lookUps.length + index] ?? [], limit: want.limit });
    }
  }

  private async commit(draft: Draft): Promise<void> {
    const removed: Buffer[] = [];
    const rows: StoredRow[] = [];
    const facts: [NamedKey, Fact][] = [];
    let bytes = 0;
    await forEachPaced(draft.allChanges(), ({ key, payload }) => {
      const row = payload && rowOf({ key, payload });
      if (row === null) removed.push(bytesOfKey(key));
      else rows.push(row);
      facts.push([key, payload === null ? ABSENT : { length: payload.length, payload }]);
      bytes += KEY_BYTES + (row?.value.length ?? 0);
    });
    if (facts.length === 0) return;
    const writes = [...removalsOf(removed)];
    await forEachPaced(putsOf(rows), (write) => writes.push(write));
    await this.session.write(writes, bytes);
    await forEachPaced(facts, ([key, fact]) => this.cache.set(key, fact));
  }
}

/** Null if it rested on a guess. An error may be the guess's too, and if not it comes again. */
async function attempt<Result>(work: Work<Result>, draft: Draft): Promise<{ result: Result } | null> {
  try {
    const result = await work(draft);
    return draft.hasGuessed ? null : { result };
  } catch (error) {
    if (draft.hasGuessed) return null;
    throw error;
  }
}

function factOf({ key, length: valueBytes, value }: Row): Fact {
  const length = valueBytes - CHECKSUM_BYTES;
  if (value === null) return { length, payload: null };
  const record = checkedRecord(key, value);
  return record === null ? { length, payload: null, isDamaged: true } : { length, payload: record.payload };
}

function longerScan(range: KeyRange, knowledge: Knowledge, { page }: Forecast): Want {
  const [first] = range;
  const isPage = page !== undefined && isBulky(first);
  const last = knowledge.scans.get(nameOfRange(range));
  const firstLimit = isPage ? page.records + 1 : FIRST_SCAN_KEYS;
  return wantOf(range, last === undefined ? firstLimit : last.limit * SCAN_GROWTH, isPage || !isBulky(first));
}
