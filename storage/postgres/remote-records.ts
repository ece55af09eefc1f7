import { keyIn } from '../records/intact-record.js';
import type { KeyRange } from '../records/keys.js';
import type { Records } from '../records/records.js';
import { Draft, recordsPutBy } from './draft.js';
import type { FencedSession } from './fenced-session.js';
import { ABSENT, isBulky, Knowledge, named, nameOfRange, RecordCache, type NamedKey } from './knowledge.js';
import { fetchRows, putsOf, removalsOf, wantOf, type Row, type Want } from './record-table.js';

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

/** Does work on the records in PostgreSQL, in a number of round trips that does not depend on how many it touches. */
export class RemoteRecords {
  private readonly cache = new RecordCache();

  constructor(private readonly session: FencedSession) {}

  /** Commits what `work` changes. It may be called several times, so it must have no other effect. */
  async run<Result>(work: (records: Records) => Result, forecast: Forecast = {}): Promise<Result> {
    const knowledge = new Knowledge(this.cache);
    if (forecast.ranges !== undefined) {
      const scans = forecast.ranges.map((range) => ({ range, want: wantOf(range, Infinity, true) }));
      await this.fetch(knowledge, [], scans, Infinity);
    }
    for (;;) {
      const draft = new Draft(knowledge);
      const outcome = attempt(work, draft);
      if (outcome !== null) {
        knowledge.remember();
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
    for (const { want, key: keyBytes, length, value } of rows) {
      const key = named(keyIn(keyBytes));
      knowledge.learn(key, { length, value });
      found[want - 1]?.push(key);
    }
    for (const [index, { key }] of lookUps.entries()) if (found[index]?.length === 0) knowledge.learn(key, ABSENT);
    for (const [index, { range, want }] of scans.entries()) {
      knowledge.scans.set(nameOfRange(range), { keys: found[lookUps.length + index] ?? [], limit: want.limit });
    }
  }

  private async commit(draft: Draft): Promise<void> {
    const changes = draft.sealChanges();
    if (changes.length === 0) return;
    const removed = changes.filter(({ value }) => value === null).map(({ keyBytes }) => keyBytes);
    const bytes = changes.reduce((sum, { keyBytes, value }) => sum + keyBytes.length + (value?.length ?? 0), 0);
    await this.session.write([...removalsOf(removed), ...putsOf(recordsPutBy(changes))], bytes);
    for (const { key, value } of changes)
      this.cache.set(key, value === null ? ABSENT : { length: value.length, value });
  }
}

/** Null if it rested on a guess. An error may be the guess's too, and if not it comes again. */
function attempt<Result>(work: (records: Records) => Result, draft: Draft): { result: Result } | null {
  try {
    const result = work(draft);
    return draft.hasGuessed ? null : { result };
  } catch (error) {
    if (draft.hasGuessed) return null;
    throw error;
  }
}

function longerScan(range: KeyRange, knowledge: Knowledge, { page }: Forecast): Want {
  const [first] = range;
  const isPage = page !== undefined && isBulky(first);
  const last = knowledge.scans.get(nameOfRange(range));
  const firstLimit = isPage ? page.records + 1 : FIRST_SCAN_KEYS;
  return wantOf(range, last === undefined ? firstLimit : last.limit * SCAN_GROWTH, isPage || !isBulky(first));
}
