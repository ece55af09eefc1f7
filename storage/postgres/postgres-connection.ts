import { readFileSync } from 'node:fs';
import { isIP, Socket } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import { decodeBuffer } from 'encoding-sniffer';
import { Client, type QueryResult, type QueryResultRow } from 'pg';
import { messageOf } from '../../model/errors.js';
import type { DatabaseAddress, DatabaseServer } from '../../model/settings/database-settings.js';

export interface Statement {
  readonly text: string;
  readonly values?: unknown[];
}

/** `pg` identifies this failure only by its message. */
const NO_SSL = 'The server does not support SSL connections';
/** The routine that warns of a commit which was made, but not known to have reached the replicas. */
const REPLICATION_WAIT = 'SyncRepWaitForLSN';

/** One session with one server. Any failure ends it. */
export class PostgresConnection {
  /** The error that ended the connection, or null. */
  failure: Error | null = null;
  private readonly socket = new Socket();
  private readonly client: Client;

  constructor(address: DatabaseAddress, server: DatabaseServer, name: string, withSsl: boolean) {
    this.client = new Client({
      host: server.hostAddress ?? server.host,
      port: server.port,
      database: address.database ?? undefined,
      user: address.user ?? undefined,
      password: address.password ?? undefined,
      options: address.options ?? undefined,
      ssl: withSsl && tlsOptionsOf(address, server),
      enableChannelBinding: true,
      application_name: name,
      pipeline: true,
      stream: () => this.socket,
    });
    this.client.on('error', (error) => this.end(error));
    this.client.on('notice', ({ routine, message }) => {
      if (routine === REPLICATION_WAIT) this.end(new Error(message));
    });
  }

  open(timeoutMs: number): Promise<unknown> {
    return this.within(timeoutMs, this.client.connect());
  }

  /** Pipelines the statements, so that they take one round trip. */
  query<Row extends QueryResultRow>(statements: readonly Statement[], timeoutMs: number): Promise<QueryResult<Row>[]> {
    this.client.connection.stream.cork();
    const answers = statements.map(({ text, values }) => this.client.query<Row>(text, values));
    this.client.connection.stream.uncork();
    return this.within(timeoutMs, Promise.all(answers));
  }

  /** Closes the socket without waiting, since the server may never answer. */
  end(failure: Error): void {
    this.failure ??= failure;
    void this.client.end();
    this.socket.destroy(failure);
  }

  private async within<Result>(timeoutMs: number, work: Promise<Result>): Promise<Result> {
    const timer = setTimeout(() => this.end(new Error('the server has not answered in time')), timeoutMs);
    try {
      const result = await work;
      if (this.failure !== null) throw this.failure;
      return result;
    } catch (error) {
      const failure = this.failure ?? (error instanceof Error ? error : new Error(messageOf(error)));
      this.end(failure);
      throw failure;
    } finally {
      clearTimeout(timer);
    }
  }
}

export function lacksSsl(error: unknown): boolean {
  return messageOf(error) === NO_SSL;
}

/** The modes mean what they do to libpq and JDBC. The files are read for each connection, so they can be renewed. */
function tlsOptionsOf(address: DatabaseAddress, { host }: DatabaseServer): ConnectionOptions {
  const { sslMode, sslRootCert, sslCert, sslKey, sslPassword } = address;
  const checksIssuer = sslMode.startsWith('verify') || (sslMode === 'require' && sslRootCert !== null);
  return {
    host,
    ...(isIP(host) === 0 && { servername: host }),
    rejectUnauthorized: checksIssuer,
    ...(sslMode !== 'verify-full' && { checkServerIdentity: () => undefined }),
    ...(sslRootCert !== null && { ca: readPem(sslRootCert) }),
    ...(sslCert !== null && { cert: readPem(sslCert) }),
    ...(sslKey !== null && { key: readPem(sslKey) }),
    ...(sslPassword !== null && { passphrase: sslPassword }),
  };
}

function readPem(path: string): string {
  return decodeBuffer(readFileSync(path));
}
