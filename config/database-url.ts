import { SSL_MODES, type DatabaseAddress, type DatabaseServer } from '../model/database-settings.js';
import { InvalidSetting } from './value-types.js';

const DEFAULT_PORT = 5432;
const FORM = 'postgres://USER:PASSWORD@HOST:PORT/DATABASE';
const ESCAPES = 'in a user or a password, write @ : / ? # & % as %40 %3A %2F %3F %23 %26 %25';

/** libpq's and JDBC's forms. `URL` would not take several hosts. */
const URL_PARTS = /^(?:postgres|(?:jdbc:)?postgresql):\/\/(?:([^/?#]*)@)?([^/?#@]*)(?:\/([^/?#@]*))?(?:\?([^#]*))?$/i;
const SERVER_PARTS = /^(?:\[([\da-f:.]+)\]|([^\s:[\]]*))(?::(\d+))?$/i;

/** In lower case. */
const USED = new Set(
  'user password host port dbname currentschema options ssl sslmode sslrootcert sslcert sslkey'.split(' '),
);
/** Millrace chooses these for itself, or they tune only Java's driver. */
const WITHOUT_EFFECT = new Set(
  `application_name applicationname connect_timeout connecttimeout logintimeout sockettimeout cancelsignaltimeout
  tcpkeepalive keepalives target_session_attrs targetservertype loadbalancehosts hostrecheckseconds preparethreshold
  preparedstatementcachequeries rewritebatchedinserts defaultrowfetchsize stringtype assumeminserverversion
  loggerlevel`.split(/\s+/),
);

export interface DatabaseUrl {
  readonly address: DatabaseAddress;
  /** The names of its parameters that have no effect. */
  readonly ignored: readonly string[];
}

export function isDatabaseUrl(text: string): boolean {
  return /^\s*(postgres|(jdbc:)?postgresql):/i.test(text);
}

/** Its errors never repeat the URL, since a password that was not escaped can end up in any part of it. */
export function parseDatabaseUrl(text: string): DatabaseUrl {
  const [whole, login = '', hosts = '', path = '', query = ''] = URL_PARTS.exec(text.trim()) ?? [];
  if (whole === undefined) {
    throw new InvalidSetting(`it must have the form ${FORM}${isDatabaseUrl(text) ? `; ${ESCAPES}` : ''}`);
  }
  const { parameters, ignored } = readQuery(query, /^\s*jdbc:/i.test(text));
  const given = (name: string, inPlace: string = ''): string | null =>
    parameters.get(name) || unescape(inPlace) || null;
  const [user, ...password] = login.split(':');
  return {
    ignored,
    address: {
      servers: hosts.split(',').map((server) => readServer(server, parameters)),
      database: given('dbname', path),
      user: given('user', user),
      password: given('password', password.join(':')),
      schema: given('currentschema'),
      options: given('options'),
      sslMode: readSslMode(parameters),
      sslRootCert: given('sslrootcert'),
      sslCert: given('sslcert'),
      sslKey: given('sslkey'),
    },
  };
}

function readQuery(query: string, isJdbc: boolean): { parameters: Map<string, string>; ignored: string[] } {
  const parameters = new Map<string, string>();
  const ignored: string[] = [];
  for (const [index, pair] of query.split('&').filter(Boolean).entries()) {
    const [name = '', ...parts] = pair.split('=');
    const value = parts.join('=');
    const known = name.toLowerCase();
    if (USED.has(known)) parameters.set(known, unescape(isJdbc ? value.replaceAll('+', ' ') : value));
    else if (WITHOUT_EFFECT.has(known)) ignored.push(name);
    else throw new InvalidSetting(`its parameter number ${index + 1} is none of ${[...USED].join(', ')}; remove it`);
  }
  return { parameters, ignored };
}

function readServer(text: string, parameters: ReadonlyMap<string, string>): DatabaseServer {
  const [whole, ipv6, name = '', portText] = SERVER_PARTS.exec(text) ?? [];
  const port = Number(portText ?? parameters.get('port') ?? DEFAULT_PORT);
  if (whole === undefined || !Number.isInteger(port) || port < 1 || port > 65_535) {
    throw new InvalidSetting(`each server must be HOST or HOST:PORT, with a port from 1 to 65535; ${ESCAPES}`);
  }
  return { host: parameters.get('host') || ipv6 || unescape(name) || 'localhost', port };
}

function readSslMode(parameters: ReadonlyMap<string, string>): DatabaseAddress['sslMode'] {
  // To JDBC, a bare `ssl` or `ssl=true` asks for every check.
  const asksForSsl = (parameters.get('ssl')?.toLowerCase() ?? 'false') !== 'false';
  const written = parameters.get('sslmode')?.toLowerCase() ?? (asksForSsl ? 'verify-full' : 'prefer');
  const mode = SSL_MODES.find((one) => one === written);
  if (mode === undefined) throw new InvalidSetting(`its sslmode must be one of ${SSL_MODES.join(', ')}`);
  return mode;
}

function unescape(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw new InvalidSetting(`it has a % that begins no escape; ${ESCAPES}`);
  }
}
