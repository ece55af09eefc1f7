import { element, marker, optional } from './schema.js';
import { age, count, decimal, flag, oneOfWords, path, size, text } from './value-types.js';

// Elements that tune parts of ActiveMQ which Millrace does not have.

export const MANAGEMENT_CONTEXT = marker('managementContext', null, 'Millrace has no JMX.', {
  createConnector: flag,
  connectorHost: text,
  connectorPort: count,
  connectorPath: text,
  rmiServerPort: count,
  jmxDomainName: text,
  brokerName: text,
  createMBeanServer: flag,
  useMBeanServer: flag,
  findTigerMbeanServer: flag,
  suppressMBean: text,
  allowRemoteAddressInMBeanNames: flag,
});

const KAHADB_TUNING = {
  journalMaxFileLength: size(),
  journalMaxWriteBatchSize: size(),
  journalDiskSyncInterval: age(0),
  journalDiskSyncStrategy: oneOfWords('always', 'periodic', 'never'),
  enableJournalDiskSyncs: flag,
  checkpointInterval: age(0),
  cleanupInterval: age(0),
  cleanupOnStop: flag,
  checksumJournalFiles: flag,
  checkForCorruptJournalFiles: flag,
  ignoreMissingJournalfiles: flag,
  preallocationScope: oneOfWords('entire_journal', 'entire_journal_async', 'none'),
  preallocationStrategy: oneOfWords('sparse_file', 'os_kernel_copy', 'zeros', 'chunked_zeros'),
  enableAckCompaction: flag,
  compactAcksAfterNoGC: count,
  compactAcksIgnoresStoreGrowth: flag,
  concurrentStoreAndDispatchQueues: flag,
  concurrentStoreAndDispatchTopics: flag,
  maxAsyncJobs: count,
  indexCacheSize: size(),
  indexWriteBatchSize: size(),
  indexLFUEvictionFactor: decimal(0, 1),
  useIndexLFRUEviction: flag,
  enableIndexDiskSyncs: flag,
  enableIndexPageCaching: flag,
  enableIndexRecoveryFile: flag,
  enableIndexWriteAsync: flag,
  forceRecoverIndex: flag,
  archiveCorruptedIndex: flag,
  enableSubscriptionStatistics: flag,
  failoverProducersAuditDepth: count,
  maxFailoverProducersToTrack: count,
  lockKeepAlivePeriod: age(0),
};

export const KAHADB = element({
  name: 'kahaDB',
  about: 'Millrace has its own store, which always syncs before it confirms.',
  settings: { directory: optional(path, 'Where data goes, in place of `dataDirectory`') },
  noEffect: KAHADB_TUNING,
  build: ({ directory }) => directory,
});
