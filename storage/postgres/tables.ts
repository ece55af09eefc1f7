import type { QueryResult } from 'pg';
import type { Log } from '../../model/support/log.js';
import type { Statement } from './postgres-connection.js';
import { COMMIT, type ReconnectingConnection } from './reconnecting-connection.js';
import { emptyStore } from './speculative-records.js';

/** The version of the tables. The records in them have a separate format version. */
export const TABLES_VERSION = 2;
/** This version has the same columns, so acquiring the lease upgrades only the number. */
const OLDEST_TABLES_VERSION = 1;

const TABLES = ['millrace_store', 'millrace_lease', 'millrace_records'];
/** The first PostgreSQL version with `vacuum_truncate`. */
const OLDEST_SERVER = 12;
/** "mill", as the key of the advisory lock under which brokers that start together make the tables. */
const CREATION_LOCK = 0x6d696c6c;

export const SETUP_TIMEOUT_MS = 10_000;

// Truncating a table's empty end would lock it against commits. A backlog is long-lived beside the rows that pass
// through, so vacuum is not left to wait for the usual fifth of the table.
const CREATE_TABLES = `
  CREATE TABLE millrace_store (
    version integer NOT NULL,
    term text NOT NULL DEFAULT '',
    attempt bigint NOT NULL DEFAULT 0,
    applied bigint NOT NULL DEFAULT 0,
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row)
  ) WITH (vacuum_truncate = false);
  CREATE TABLE millrace_lease (
    term text NOT NULL DEFAULT '',
    holder text NOT NULL DEFAULT '',
    expires timestamptz NOT NULL DEFAULT 'epoch',
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row)
  ) WITH (vacuum_truncate = false);
  CREATE TABLE millrace_records (key bytea PRIMARY KEY, value bytea NOT NULL) WITH (
    fillfactor = 90, vacuum_truncate = false, toast.vacuum_truncate = false, autovacuum_vacuum_scale_factor = 0.02
  );
  ALTER TABLE millrace_records ALTER value SET STORAGE EXTERNAL;
  INSERT INTO millrace_store (version) VALUES (${TABLES_VERSION});
  INSERT INTO millrace_lease DEFAULT VALUES`;

/** Queries the catalog tables, since `to_regclass` may return a result from before the lock was acquired. */
const FIND_TABLES: Statement = {
  text: `
    SELECT relname AS name FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relname = ANY ($1) AND nspname = ANY (current_schemas(false))`,
  values: [TABLES],
};

/** Each statement needs one of the required privileges, and changes nothing. */
const TRY_RIGHTS = `
  UPDATE millrace_store SET term = term WHERE false;
  UPDATE millrace_lease SET term = term WHERE false;
  INSERT INTO millrace_records SELECT * FROM millrace_records WHERE false;
  UPDATE millrace_records SET value = value WHERE false;
  DELETE FROM millrace_records WHERE false;
  SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE false`;

export interface TableCreationOptions {
  readonly mayCreate: boolean;
  readonly onCreated: () => void;
}

/** Throws if this broker could not use the tables. If there are none it may make them, and then calls `onCreated`. */
export async function prepareTables(
  database: ReconnectingConnection,
  log: Log,
  { mayCreate, onCreated }: TableCreationOptions,
): Promise<void> {
  const connection = await database.connect(SETUP_TIMEOUT_MS);
  const run = (...statements: Statement[]): Promise<QueryResult<Record<string, string>>[]> =>
    connection.query(statements, SETUP_TIMEOUT_MS);
  const [server] = await run({
    text: "SELECT current_setting('server_version') AS version, current_setting('fsync') AS fsync",
  });
  const { version = '', fsync } = server?.rows[0] ?? {};
  if (Number.parseInt(version) < OLDEST_SERVER) {
    throw new Error(`it is PostgreSQL ${version}, and Millrace needs ${OLDEST_SERVER} or later`);
  }
  if (fsync === 'off') log('warn', 'PostgreSQL runs with fsync off, so a power cut there can lose confirmed messages');

  const lock = { text: `SELECT pg_advisory_xact_lock(${CREATION_LOCK})` };
  const [, , found] = await run(database.begin(SETUP_TIMEOUT_MS), lock, FIND_TABLES);
  const creates = mayCreate && found?.rowCount === 0;
  if (creates) {
    const insert = 'INSERT INTO millrace_records VALUES ($1, $2)';
    await run(
      { text: CREATE_TABLES },
      ...emptyStore().map(({ key, value }) => ({ text: insert, values: [key, value] })),
    );
  }
  await run(COMMIT);
  if (creates) onCreated();
  await checkTables(database);
  await database.transact([{ text: TRY_RIGHTS }], SETUP_TIMEOUT_MS);
}

export async function checkTables(database: ReconnectingConnection): Promise<void> {
  const [found] = await database.transact<{ name: string }>([FIND_TABLES], SETUP_TIMEOUT_MS);
  const missing = TABLES.filter((table) => !found?.rows.some(({ name }) => name === table));
  if (missing.length === TABLES.length) {
    throw new Error('the database has no Millrace store; check its name and schema, or run "millrace store create"');
  }
  if (missing.length > 0) {
    throw new Error(`${missing.join(' and ')} is missing; restore it, or drop the rest to start with no messages`);
  }
  const query = { text: 'SELECT version FROM millrace_store, millrace_lease' };
  const [store] = await database.transact<{ version: number }>([query], SETUP_TIMEOUT_MS);
  checkVersion(store?.rows[0]);
}

export function checkVersion<Row extends { readonly version: number }>(row: Row | undefined): asserts row is Row {
  if (row === undefined) throw new Error('millrace_store or millrace_lease has lost its row; restore a backup');
  const { version } = row;
  if (version !== TABLES_VERSION && version !== OLDEST_TABLES_VERSION) {
    throw new Error(
      `its tables have version ${version} and this Millrace uses ${TABLES_VERSION}; use a newer Millrace`,
    );
  }
}
