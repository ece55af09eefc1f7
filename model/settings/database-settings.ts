import { formatAddress } from '../support/host-and-port.js';

export const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'] as const;

/**
 * A Java client with default `failover:` options tries again 5.1 s after it lost its broker, and then not until 10.2 s.
 * The lease has to have run out before the first of these.
 */
export const DEFAULT_LEASE_MS = 4000;
export const MIN_LEASE_MS = 1000;
export const MAX_LEASE_MS = 600_000;

export interface DatabaseServer {
  /** A name, an address, or the folder of a Unix socket. */
  readonly host: string;
  readonly port: number;
  /** The IP address to connect to, which leaves `host` only as the name in the server's certificate. */
  readonly hostAddress?: string;
}

/** The location of a PostgreSQL store. Null fields fall back to `PGUSER`, `PGPASSWORD` and the like. */
export interface DatabaseAddress {
  /** The broker uses the server that accepts writes. */
  readonly servers: readonly DatabaseServer[];
  readonly database: string | null;
  readonly user: string | null;
  readonly password: string | null;
  /** A `search_path`. */
  readonly schema: string | null;
  /** Command-line options for the server, as in libpq. */
  readonly options: string | null;
  readonly sslMode: (typeof SSL_MODES)[number];
  /** PEM files. */
  readonly sslRootCert: string | null;
  readonly sslCert: string | null;
  readonly sslKey: string | null;
  /** The password of an encrypted `sslKey`. */
  readonly sslPassword: string | null;
}

export interface DatabaseSettings extends DatabaseAddress {
  readonly leaseMs: number;
  /** This broker's name in other brokers' logs. Null means the host name and the process id. */
  readonly holder: string | null;
}

export function isDatabaseUrl(text: string): boolean {
  return /^\s*(postgres|(jdbc:)?postgresql):/i.test(text);
}

export function describeServer({ host, port }: DatabaseServer): string {
  return formatAddress(host, port);
}

/** The database's URL, without the password. */
export function describeDatabase({ servers, database, user, schema }: DatabaseAddress): string {
  const login = user === null ? '' : `${user}@`;
  const query = schema === null ? '' : `?currentSchema=${schema}`;
  return `postgres://${login}${servers.map(describeServer).join(',')}/${database ?? ''}${query}`;
}
