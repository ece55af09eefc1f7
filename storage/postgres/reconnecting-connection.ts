import { escapeLiteral, type QueryResult, type QueryResultRow } from 'pg';
import { describeServer, type DatabaseServer, type DatabaseSettings } from '../../model/settings/database-settings.js';
import { isAccessDenied } from './errors.js';
import { PostgresConnection, lacksSsl, type Statement } from './postgres-connection.js';

/**
 * The term of the broker that speaks. It is set for one transaction at a time, so a statement that names it does
 * nothing if the BEGIN that was sent ahead of it has failed.
 */
export const OWN_TERM = "current_setting('millrace.term')";

export const COMMIT: Statement = { text: 'COMMIT' };

/** Ends the transactions that hold locks for sessions whose names begin with $1. A user may end its own sessions. */
export const TERMINATE_STALE_SESSIONS = `
  SELECT pg_terminate_backend(pid) FROM pg_stat_activity
  WHERE starts_with(application_name, $1) AND usename = session_user AND backend_xid IS NOT NULL
    AND pid <> pg_backend_pid()`;

/** A connection that only verifies may use a replica. */
type Purpose = 'lease' | 'store' | 'verify';

export function sessionPrefixOf(term: string): string {
  return `millrace ${term} `;
}

/** Reconnects on demand. It keeps no session state, so it works through a connection pooler. */
export class ReconnectingConnection {
  private connection: PostgresConnection | null = null;
  /** The first server is tried next. */
  private servers: readonly DatabaseServer[];
  private readonly name: string;
  private isClosed = false;

  constructor(
    private readonly settings: DatabaseSettings,
    private readonly term: string,
    private readonly purpose: Purpose,
  ) {
    this.servers = settings.servers;
    this.name = sessionPrefixOf(term) + purpose;
  }

  /** One transaction in one round trip. If it rejects, the transaction may have been committed or not. */
  async transact<Row extends QueryResultRow>(
    statements: readonly Statement[],
    timeoutMs: number,
  ): Promise<QueryResult<Row>[]> {
    const connection = await this.connect(timeoutMs);
    const results = await connection.query<Row>([this.begin(timeoutMs), ...statements, COMMIT], timeoutMs);
    return results.slice(1, -1);
  }

  /** Begins a transaction, overriding the server and user settings that would break the store's guarantees. */
  begin(timeoutMs: number, isolation: 'READ COMMITTED' | 'REPEATABLE READ' = 'READ COMMITTED'): Statement {
    const { schema, leaseMs } = this.settings;
    const local = {
      'millrace.term': this.term,
      statement_timeout: Math.ceil(timeoutMs),
      lock_timeout: 0,
      // PostgreSQL reports a commit that the replicas may lack only as a warning.
      client_min_messages: 'warning',
      // The escape format decodes so slowly that one large message would cost the lease.
      bytea_output: 'hex',
      // A broker that stops in mid-transaction must not keep its locks. One that verifies has none that matter.
      idle_in_transaction_session_timeout: this.purpose === 'verify' ? 0 : leaseMs,
      // The records are only ever wanted by key, and a queue's table outgrows its statistics within seconds.
      enable_seqscan: 'off',
      enable_bitmapscan: 'off',
      jit: 'off',
      ...(schema !== null && { search_path: schema }),
    };
    const calls = Object.entries(local).map(
      ([name, value]) => `set_config('${name}', ${escapeLiteral(String(value))}, true)`,
    );
    const waitForDisks = `CASE WHEN current_setting('synchronous_commit') IN ('off', 'local')
      THEN set_config('synchronous_commit', 'on', true) END`;
    return { text: `BEGIN ISOLATION LEVEL ${isolation}; SELECT ${calls.join(', ')}, ${waitForDisks}` };
  }

  async connect(timeoutMs: number): Promise<PostgresConnection> {
    if (this.connection?.failure === null) return this.connection;
    const hadConnection = this.connection !== null;
    const errors: unknown[] = [];
    for (const server of this.servers) {
      try {
        return await this.connectTo(server, timeoutMs / this.servers.length, hadConnection);
      } catch (error) {
        errors.push(error);
        this.servers = [...this.servers.slice(1), server];
      }
    }
    throw errors.length === 1 ? errors[0] : new AggregateError(errors);
  }

  /** Ends the current connection, which rejects the queries in progress. */
  interrupt(): void {
    this.connection?.end(new Error('the connection has been closed'));
  }

  close(): void {
    this.isClosed = true;
    this.interrupt();
  }

  private async connectTo(
    server: DatabaseServer,
    timeoutMs: number,
    hadConnection: boolean,
  ): Promise<PostgresConnection> {
    const { sslMode } = this.settings;
    const withSsl = sslMode !== 'disable' && sslMode !== 'allow';
    const connection = await this.open(server, timeoutMs, withSsl).catch((error: unknown) => {
      if (sslMode === 'prefer' && lacksSsl(error)) return this.open(server, timeoutMs, false);
      if ((sslMode !== 'prefer' && sslMode !== 'allow') || !isAccessDenied(error)) throw error;
      // pg_hba.conf may have `hostnossl` for this user, or `hostssl`.
      return this.open(server, timeoutMs, !withSsl).catch((second: unknown) => {
        throw isAccessDenied(second) || lacksSsl(second) ? error : second;
      });
    });
    if (this.purpose === 'verify') return connection;
    const statements: Statement[] = [{ text: 'SHOW transaction_read_only' }];
    // The server may not know yet that the last connection has gone.
    if (hadConnection) statements.push({ text: TERMINATE_STALE_SESSIONS, values: [this.name] });
    const [mode] = await connection.query<{ transaction_read_only: string }>(statements, timeoutMs);
    if (mode?.rows[0]?.transaction_read_only === 'off') return connection;
    this.interrupt();
    throw new Error(`${describeServer(server)} takes no writes: it is a replica, or is set to be read-only`);
  }

  private async open(server: DatabaseServer, timeoutMs: number, withSsl: boolean): Promise<PostgresConnection> {
    if (this.isClosed) throw new Error('the connection has been closed');
    const connection = new PostgresConnection(this.settings, server, this.name, withSsl);
    this.connection = connection;
    await connection.open(timeoutMs);
    return connection;
  }
}
