import { DEFAULT_LEASE_MS, MAX_LEASE_MS, MIN_LEASE_MS, type DatabaseSettings } from '../model/database-settings.js';
import { missingDataSource } from './data-source.js';
import { attribute, each, element, marker, optional, optionalChild, required, type Declaration } from './schema.js';
import { anyInteger, flag, integer, only, path, text, word } from './value-types.js';

type LeaseSettings = Pick<DatabaseSettings, 'leaseMs' | 'holder'>;

export const USUAL_LEASE: LeaseSettings = { leaseMs: DEFAULT_LEASE_MS, holder: null };

const LOCKER_TUNING = {
  ...each(text, 'name dataSource'),
  queryTimeout: anyInteger,
  createTablesOnStartup: flag,
  failIfLocked: only(flag, false),
};

const LEASE_LOCKER: Declaration<LeaseSettings> = element({
  name: 'lease-database-locker',
  about: 'Sets the lease, which brokers on a database have in any case.',
  settings: {
    lockAcquireSleepInterval: attribute(
      { ...integer(MIN_LEASE_MS, MAX_LEASE_MS), expected: `milliseconds, from ${MIN_LEASE_MS} to ${MAX_LEASE_MS}` },
      DEFAULT_LEASE_MS,
      'The length of the lease, unless `--lease` is given',
    ),
    leaseHolderId: optional(word, "What standbys call this broker in their logs; by default its host's name"),
  },
  noEffect: { ...LOCKER_TUNING, maxAllowableDiffFromDBTime: anyInteger, handleStartException: flag },
  build: (values) => ({ leaseMs: values.lockAcquireSleepInterval, holder: values.leaseHolderId }),
});

const DATABASE_LOCKER = marker('database-locker', USUAL_LEASE, 'Stands for a lease of the usual length.', {
  ...LOCKER_TUNING,
  lockAcquireSleepInterval: anyInteger,
});

const DIALECT = marker('postgresql-jdbc-adapter', null, 'Millrace has tables of its own.', {
  ...each(flag, 'batchStatements batchStatments useExternalMessageReferences'),
  acksPkName: text,
  maxRows: anyInteger,
});

const STATEMENTS = marker('statements', null, 'Millrace has statements of its own.', {
  ...each(text, 'binaryDataType containerNameDataType longDataType msgIdDataType sequenceDataType stringIdDataType'),
  // Brokers that keep apart by this alone would come to share one store.
  tablePrefix: only(text, ''),
});

export const JDBC_ADAPTER = element({
  name: 'jdbcPersistenceAdapter',
  about:
    "Keeps the store in PostgreSQL, for [an active broker and its standbys](high-availability.md). ActiveMQ's tables " +
    'are left alone, and their messages are not carried over.',
  settings: {
    dataSource: required(word, '`#` and the id of a [data source](#a-data-source)'),
    dataDirectory: optional(path, "Where overflow files go, in place of the broker's `dataDirectory`"),
    locker: optionalChild([LEASE_LOCKER, DATABASE_LOCKER], 'The lease'),
  },
  noEffect: {
    ...each(flag, 'useLock useDatabaseLock stopOnError createTablesOnStartup changeAutoCommitAllowed enableAudit'),
    ...each(anyInteger, 'lockKeepAlivePeriod lockAcquireSleepInterval cleanupPeriod networkTimeout queryTimeout'),
    ...each(anyInteger, 'auditRecoveryDepth maxAuditDepth maxProducersToAudit maxRows transactionIsolation'),
    ...each(text, 'brokerName directory dataDirectoryFile lockDataSource'),
    useExternalMessageReferences: flag,
    adapter: [DIALECT],
    statements: [STATEMENTS],
  },
  build({ dataSource, dataDirectory, locker }, source) {
    if (source.dataSources === undefined) throw missingDataSource();
    const address = source.dataSources.read(dataSource, source);
    if (address === undefined) return undefined;
    const database: DatabaseSettings = { ...address, ...(locker ?? USUAL_LEASE) };
    return { persistent: true, directory: dataDirectory, database, line: source.element.line };
  },
});
