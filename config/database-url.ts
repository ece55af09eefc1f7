import { isDatabaseUrl, SSL_MODES, type DatabaseAddress, type DatabaseServer } from '../model/database-settings.js';
import { InvalidSetting } from './value-types.js';

const DEFAULT_PORT = 5432;
const FORM = 'postgres://USER:PASSWORD@HOST:PORT/DATABASE';
const ESCAPES = 'in a user or a password, write @ : / ? # & % as %40 %3A %2F %3F %23 %26 %25';

/** libpq's and JDBC's forms. `URL` would not take several hosts. */
const URL_PARTS = /^(?:postgres|(?:jdbc:)?postgresql):\/\/(?:([^/?#]*)@)?([^/?#@]*)(?:\/([^/?#@]*))?(?:\?([^#]*))?$/i;
/** JDBC's `jdbc:postgresql:DATABASE`, which is on this machine. */
const WITHOUT_SERVER = /^jdbc:postgresql:(?!\/)/i;
const SERVER_PARTS = /^(?:\[([\da-f:.]+)\]|([^\s:[\]]*))(?::(\d+))?$/i;

/** In lower case. */
const USED = new Set(
  'user password host port dbname currentschema options ssl sslmode sslrootcert sslcert sslkey'.split(' '),
);
/** Millrace chooses these for itself, or they tune only Java's driver. */
export const DRIVER_TUNING = `applicationName connectTimeout loginTimeout socketTimeout cancelSignalTimeout tcpKeepAlive
  tcpNoDelay targetServerType loadBalanceHosts hostRecheckSeconds prepareThreshold preparedStatementCacheQueries
  preparedStatementCacheSizeMiB preferQueryMode reWriteBatchedInserts defaultRowFetchSize binaryTransfer autosave
  stringtype assumeMinServerVersion loggerLevel charSet characterEncoding useUnicode`;
const LIBPQ_TUNING = `application_name fallback_application_name connect_timeout tcp_user_timeout keepalives
  keepalives_idle keepalives_interval keepalives_count target_session_attrs load_balance_hosts client_encoding`;
const WITHOUT_EFFECT = new Set(`${DRIVER_TUNING} ${LIBPQ_TUNING}`.toLowerCase().split(/\s+/));

export interface DatabaseUrl {
  readonly address: DatabaseAddress;
  /** The names of its parameters that have no effect. */
  readonly ignored: readonly string[];
}

/** Its errors never repeat the URL, since a password that was not escaped can end up in any part of it. */
export function parseDatabaseUrl(text: string): DatabaseUrl {
  const url = text.trim().replace(WITHOUT_SERVER, '$&///');
  const [whole, login = '', hosts = '', path = '', query = ''] = URL_PARTS.exec(url) ?? [];
  if (whole === undefined) {
    throw new InvalidSetting(`it must have the form ${FORM}${isDatabaseUrl(text) ? `; ${ESCAPES}` : ''}`);
  }
  // It would become a part of the database's name or the user's, which are shown.
  if ([hosts + path, ...query.split('&').map(valueUnlessPassword)].some((part) => /password=/i.test(part))) {
    throw new InvalidSetting('its parameters must follow one ?, with & between them');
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

function valueUnlessPassword(pair: string): string {
  return /^password=/i.test(pair) ? '' : pair.slice(pair.indexOf('=') + 1);
}

function readQuery(query: string, isJdbc: boolean): { parameters: Map<string, string>; ignored: string[] } {
  const parameters = new Map<string, string>();
  const ignored: string[] = [];
  const pairs = query.split('&').filter(Boolean);
  for (const [index, pair] of pairs.entries()) {
    const [name = '', ...parts] = pair.split('=');
    const value = parts.join('=');
    const known = name.toLowerCase();
    if (USED.has(known)) parameters.set(known, unescape(isJdbc ? value.replaceAll('+', ' ') : value));
    else if (WITHOUT_EFFECT.has(known)) ignored.push(name);
    else {
      const mayBeSecret = query.includes('@') || !/^\w+=/.test(pair) || /^password=/i.test(pairs[index - 1] ?? '');
      const which = mayBeSecret ? `number ${index + 1}` : name;
      throw new InvalidSetting(`its parameter ${which} is none of ${[...USED].join(', ')}; remove it`);
    }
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
