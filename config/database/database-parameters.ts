// The parameters that libpq and pgJDBC take in a URL. One that is in none of these lists is refused.

export const USED_PARAMETERS: readonly string[] =
  'user password host hostaddr port dbname currentschema options ssl sslmode sslrootcert sslcert sslkey sslpassword'.split(
    ' ',
  );

const ALIASES: ReadonlyMap<string, string> = new Map([
  ['pghost', 'host'],
  ['pgport', 'port'],
  ['pgdbname', 'dbname'],
  ['requiressl', 'requiressl'],
]);

/** Millrace chooses these for itself, or they tune only Java's driver. */
export const DRIVER_TUNING = `applicationName connectTimeout loginTimeout socketTimeout cancelSignalTimeout tcpKeepAlive
  tcpNoDelay targetServerType loadBalanceHosts hostRecheckSeconds prepareThreshold preparedStatementCacheQueries
  preparedStatementCacheSizeMiB preferQueryMode reWriteBatchedInserts defaultRowFetchSize binaryTransfer autosave
  stringtype assumeMinServerVersion loggerLevel charSet characterEncoding useUnicode`;
const MORE_DRIVER_TUNING = `adaptiveFetch adaptiveFetchMinimum adaptiveFetchMaximum allowEncodingChanges
  binaryTransferEnable binaryTransferDisable cleanupSavepoints databaseMetadataCacheFields databaseMetadataCacheFieldsMiB
  disableColumnSanitiser escapeSyntaxCallMode groupStartupParameters hideUnprivilegedObjects loggerFile
  logServerErrorDetail logUnclosedConnections maxResultBuffer maxSendBufferSize protocolVersion
  quoteReturningIdentifiers readOnlyMode receiveBufferSize recvBufferSize sendBufferSize sslResponseTimeout unknownLength`;
const LIBPQ_TUNING = `application_name fallback_application_name connect_timeout tcp_user_timeout keepalives
  keepalives_idle keepalives_interval keepalives_count target_session_attrs load_balance_hosts client_encoding
  sslcompression sslnegotiation sslsni`;
const TUNING = new Set(`${DRIVER_TUNING} ${MORE_DRIVER_TUNING} ${LIBPQ_TUNING}`.toLowerCase().split(/\s+/));

/** With any other value these ask for a protection or a mode that Millrace would not give. */
const HARMLESS_VALUES: ReadonlyMap<string, RegExp> = new Map([
  ['channel_binding', /^(prefer|disable)$/i],
  ['channelbinding', /^(prefer|disable)$/i],
  ['gssencmode', /^(allow|prefer|disable)$/i],
  ['readonly', /^false$/i],
  ['replication', /^(false|off|no|0)$/i],
  ['ssl_min_protocol_version', /^TLSv1(\.[12])?$/i],
  ['sslcertmode', /^allow$/i],
  ['sslfactory', /^org\.postgresql\.ssl\.(jdbc4\.)?(LibPQFactory|DefaultJavaSSLFactory)$/],
]);

/** Returns the parameter's canonical name, or null if Millrace does not use the parameter. */
export function usedParameterOf(name: string, value: string): string | null {
  const lower = name.toLowerCase();
  if (lower === 'sslfactory' && value === 'org.postgresql.ssl.NonValidatingFactory') return lower;
  return USED_PARAMETERS.includes(lower) ? lower : (ALIASES.get(lower) ?? null);
}

export function hasNoEffect(name: string, value: string): boolean {
  const lower = name.toLowerCase();
  return TUNING.has(lower) || HARMLESS_VALUES.get(lower)?.test(value) === true;
}

/**
 * The variables that libpq reads for parameters missing from the URL. The driver reads `PGUSER` and the like itself.
 */
export const PARAMETER_VARIABLES: ReadonlyMap<string, string> = new Map([
  ['host', 'PGHOST'],
  ['port', 'PGPORT'],
  ['sslmode', 'PGSSLMODE'],
  ['sslrootcert', 'PGSSLROOTCERT'],
  ['sslcert', 'PGSSLCERT'],
  ['sslkey', 'PGSSLKEY'],
]);
