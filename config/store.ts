import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { DatabaseSettings } from '../model/database-settings.js';
import type { Settings } from '../model/settings.js';
import { APPLIES_TO } from './destinations.js';
import { JDBC_ADAPTER, USUAL_LEASE } from './jdbc-adapter.js';
import { children, each, element, leftOut, optional, optionalChild, type Declaration, type Source } from './schema.js';
import { anyInteger, decimal, flag, oneOfWords, only, path, sizeOrNone, text } from './value-types.js';
import { attributeOf } from './xml.js';

export const DEFAULT_DATA_FOLDER = 'data';

interface Adapter {
  readonly persistent: boolean;
  readonly directory: string | null;
  readonly database?: DatabaseSettings;
  readonly line: number;
}

const DIRECTORY = { directory: optional(path, 'Where data goes, in place of `dataDirectory`') };

const LOCKING = {
  ...each(flag, 'useLock stopOnError'),
  lockKeepAlivePeriod: anyInteger,
  brokerName: text,
  locker: [
    leftOut('shared-file-locker', 'a second broker on the data folder exits, and does not wait as a standby', {
      ...each(text, 'name directory'),
      failIfLocked: flag,
      lockAcquireSleepInterval: anyInteger,
    }),
  ],
};

const KAHADB: Declaration<Adapter> = element({
  name: 'kahaDB',
  about: 'Millrace has its own store, which always syncs before it confirms.',
  settings: DIRECTORY,
  noEffect: {
    ...LOCKING,
    ...each(sizeOrNone, 'journalMaxFileLength journalMaxWriteBatchSize indexCacheSize indexWriteBatchSize'),
    ...each(anyInteger, 'journalDiskSyncInterval checkpointInterval cleanupInterval databaseLockedWaitDelay'),
    ...each(anyInteger, 'compactAcksAfterNoGC maxAsyncJobs failoverProducersAuditDepth maxFailoverProducersToTrack'),
    ...each(text, 'directoryArchive indexDirectory'),
    ...each(
      flag,
      `enableJournalDiskSyncs cleanupOnStop checksumJournalFiles checkForCorruptJournalFiles ignoreMissingJournalfiles
      enableAckCompaction compactAcksIgnoresStoreGrowth concurrentStoreAndDispatchQueues
      concurrentStoreAndDispatchTopics useIndexLFRUEviction enableIndexDiskSyncs enableIndexPageCaching
      enableIndexRecoveryFile enableIndexWriteAsync forceRecoverIndex archiveCorruptedIndex archiveDataLogs
      enableSubscriptionStatistics`,
    ),
    journalDiskSyncStrategy: oneOfWords('always', 'periodic', 'never'),
    preallocationScope: oneOfWords('entire_journal', 'entire_journal_async', 'none'),
    preallocationStrategy: oneOfWords('sparse_file', 'os_kernel_copy', 'zeros', 'chunked_zeros'),
    indexLFUEvictionFactor: decimal(0, 1),
    purgeRecoveredXATransactionStrategy: only(oneOfWords('NEVER'), 'NEVER'),
  },
  build: ({ directory }, source) => ({ persistent: true, directory, line: source.element.line }),
});

const JOURNAL = optionalChild([KAHADB], 'Its journal');

const FILTERED_KAHADB = element({
  name: 'filteredKahaDB',
  about: 'Has no effect: all destinations share one store.',
  settings: { ...APPLIES_TO, persistenceAdapter: JOURNAL, adapter: JOURNAL },
  noEffect: { perDestination: flag },
  build(_, { element: written, findings }) {
    findings.warn(written.line, '<filteredKahaDB> has no effect in Millrace, where all destinations share one store');
    return null;
  },
});

const MULTI_KAHADB: Declaration<Adapter> = element({
  name: 'mKahaDB',
  about: 'Stands for the same one store as `<kahaDB>`.',
  settings: { ...DIRECTORY, filteredPersistenceAdapters: children([FILTERED_KAHADB], 'Its journals') },
  noEffect: {
    ...LOCKING,
    ...each(sizeOrNone, 'journalMaxFileLength journalWriteBatchSize'),
    journalCleanupInterval: anyInteger,
    checkForCorruption: flag,
  },
  build: ({ directory }, source) => ({ persistent: true, directory, line: source.element.line }),
});

const MEMORY: Declaration<Adapter> = element({
  name: 'memoryPersistenceAdapter',
  about: 'The same as `persistent="false"`.',
  settings: {},
  noEffect: {
    ...each(text, 'brokerName directory'),
    ...each(flag, 'createTransactionStore useExternalMessageReferences'),
  },
  build: (_, source) => ({ persistent: false, directory: null, line: source.element.line }),
});

export const PERSISTENCE_ADAPTER = optionalChild<Adapter>([KAHADB, MULTI_KAHADB, JDBC_ADAPTER, MEMORY], 'The store');

type StoreSettings = Pick<Settings, 'persistent' | 'dataDirectory' | 'database'>;

export function settleStore(
  broker: Pick<Settings, 'persistent' | 'dataDirectory' | 'brokerName'>,
  adapter: Adapter | null,
  { element: written, findings, installation }: Source,
): StoreSettings {
  const persistent = broker.persistent && (adapter?.persistent ?? true);
  const configured = adapter?.directory ?? broker.dataDirectory;
  const dataDirectory = installation.dataFolder ?? configured;
  // The last is where ActiveMQ keeps its data if it is not told.
  const folders = [dataDirectory ?? DEFAULT_DATA_FOLDER, configured ?? 'activemq-data'];
  const line = adapter?.line ?? attributeOf(written, 'dataDirectory')?.line ?? written.line;
  for (const found of persistent ? folders.flatMap((folder) => kahaDbFolders(folder, broker.brokerName)) : []) {
    findings.warn(
      line,
      `${JSON.stringify(found)} holds KahaDB's files, which Millrace leaves alone; their messages are not carried over by themselves, so drain ActiveMQ first`,
    );
  }
  const address = installation.database ?? adapter?.database ?? null;
  if (address === null) return { persistent, dataDirectory, database: null };
  if (!persistent) {
    findings.warn(line, 'this broker is not persistent, so the database that it is given is not used');
    return { persistent, dataDirectory, database: null };
  }
  const { leaseMs, holder } = adapter?.database ?? USUAL_LEASE;
  return { persistent, dataDirectory, database: { ...address, holder, leaseMs: installation.leaseMs ?? leaseMs } };
}

function kahaDbFolders(dataFolder: string, brokerName: string): string[] {
  const usualPlaces = ['.', 'kahadb', 'mKahaDB', join(brokerName, 'KahaDB')].map((place) => resolve(dataFolder, place));
  const telltales = ['db.data', 'db.redo', 'db-1.log', 'txStore'];
  return usualPlaces.filter((folder) => telltales.some((name) => existsSync(join(folder, name))));
}
