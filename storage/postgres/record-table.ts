import { decodeKey } from '../records/intact-record.js';
import { encodeKey, describeKey, KEY_BYTES, type KeyRange } from '../records/keys.js';
import { HAS_PASSED_FENCE, type FencedWrite } from './fenced-session.js';
import type { Statement } from './postgres-connection.js';
import type { StoredRow } from './stored-row.js';

const MEBIBYTE = 1024 * 1024;
/** PostgreSQL takes no value and no request of 1 GiB. */
const MAX_VALUE_BYTES = 1000 * MEBIBYTE;
/** A statement is closed once it has this much, so that the server never holds a whole large commit. */
const STATEMENT_BYTES = 8 * MEBIBYTE;
/** A value arrives as one string of twice its length, so a longer one is fetched in pieces. */
const PIECE_BYTES = 16 * MEBIBYTE;

const PUT = `
  INSERT INTO millrace_records SELECT * FROM unnest($2::bytea[], $3::bytea[]) WHERE ${HAS_PASSED_FENCE}
  ON CONFLICT (key) DO UPDATE SET value = excluded.value`;
const REMOVE = `DELETE FROM millrace_records WHERE key = ANY ($2::bytea[]) AND ${HAS_PASSED_FENCE}`;

/** Values come with the rows that begin within the budget. Learning a length does not read a long value. */
const FETCH = `
  SELECT want::integer, key, length,
    CASE WHEN with_values AND length <= ${PIECE_BYTES} AND spent - length < $5::float8 THEN value END AS value,
    with_values AND length > ${PIECE_BYTES} AND spent - length < $5::float8 AS "needsPieces"
  FROM (
    SELECT want, key, value, with_values, octet_length(value) AS length,
      sum(octet_length(value)) FILTER (WHERE with_values) OVER (ORDER BY want, key ROWS UNBOUNDED PRECEDING) AS spent
    FROM unnest($1::bytea[], $2::bytea[], $3::bigint[], $4::boolean[])
        WITH ORDINALITY AS wants (first, last, most, with_values, want),
      LATERAL (SELECT * FROM millrace_records WHERE key BETWEEN first AND last ORDER BY key LIMIT most) AS found
  ) AS sized
  ORDER BY want, key`;
const FETCH_PIECE = `SELECT substring(value FROM $2 FOR ${PIECE_BYTES}) AS value FROM millrace_records WHERE key = $1`;

/** The first records of a range of keys. */
export interface RangeQuery {
  readonly first: Buffer;
  readonly last: Buffer;
  readonly limit: number;
  readonly withValues: boolean;
}

export interface FetchedRow {
  /** The index of the range query that found this row, counted from 1. */
  readonly want: number;
  readonly key: Buffer;
  readonly length: number;
  value: Buffer | null;
  readonly needsPieces: boolean;
}

export type RowReader = (query: Statement, expectedBytes: number) => Promise<FetchedRow[]>;

export function rangeQueryOf([first, last]: KeyRange, limit: number, withValues: boolean): RangeQuery {
  return { first: encodeKey(first), last: encodeKey(last), limit, withValues };
}

/** Runs all the queries in one statement. Values are omitted once `maxBytes` of them have been returned. */
export async function fetchRows(
  read: RowReader,
  queries: readonly RangeQuery[],
  maxBytes: number,
): Promise<FetchedRow[]> {
  const values = [
    byteaArray(queries.map(({ first }) => first)),
    byteaArray(queries.map(({ last }) => last)),
    queries.map(({ limit }) => (limit === Infinity ? null : limit)),
    queries.map(({ withValues }) => withValues),
    maxBytes,
  ];
  const rows = await read({ text: FETCH, values }, Math.min(maxBytes, STATEMENT_BYTES));
  for (const row of rows) if (row.needsPieces) row.value = await fetchPieces(read, row);
  return rows;
}

async function fetchPieces(read: RowReader, { key, length }: FetchedRow): Promise<Buffer> {
  const value = Buffer.alloc(length);
  for (let offset = 0; offset < length; offset += PIECE_BYTES) {
    const [piece] = await read({ text: FETCH_PIECE, values: [key, offset + 1] }, PIECE_BYTES);
    piece?.value?.copy(value, offset);
  }
  return value;
}

export function* upsertStatementsOf(records: readonly StoredRow[]): Generator<FencedWrite> {
  let batch: StoredRow[] = [];
  let bytes = 0;
  for (const record of records) {
    const { key, value } = record;
    if (value.length > MAX_VALUE_BYTES) {
      throw new Error(`${describeKey(decodeKey(key))} is above PostgreSQL's limit of ${MAX_VALUE_BYTES} bytes`);
    }
    batch.push(record);
    bytes += KEY_BYTES + value.length;
    if (bytes < STATEMENT_BYTES && record !== records.at(-1)) continue;
    yield { text: PUT, values: [byteaArray(batch.map((one) => one.key)), byteaArray(batch.map((one) => one.value))] };
    batch = [];
    bytes = 0;
  }
}

export function* deleteStatementsOf(keys: readonly Buffer[]): Generator<FencedWrite> {
  const keysPerStatement = STATEMENT_BYTES / KEY_BYTES;
  for (let start = 0; start < keys.length; start += keysPerStatement) {
    yield { text: REMOVE, values: [byteaArray(keys.slice(start, start + keysPerStatement))] };
  }
}

const BYTEA_TYPE = 17;
const WORD_BYTES = 4;

/** PostgreSQL's binary form of an array. `pg` sends a buffer as it is, but would spell an array of them out in hex. */
function byteaArray(items: readonly Buffer[]): Buffer {
  const [dimensions, hasNulls, lowerBound] = [1, 0, 1];
  const header = [dimensions, hasNulls, BYTEA_TYPE, items.length, lowerBound];
  const array = Buffer.allocUnsafe(
    items.reduce((sum, item) => sum + WORD_BYTES + item.length, header.length * WORD_BYTES),
  );
  let offset = 0;
  for (const word of header) offset = array.writeInt32BE(word, offset);
  for (const item of items) {
    offset = array.writeInt32BE(item.length, offset);
    offset += item.copy(array, offset);
  }
  return array;
}
