import { each, leftOut, marker } from './schema.js';
import { SHUTDOWN_HOOK } from './spring.js';
import { anyInteger, decimal, flag, only, sizeOrNone, text } from './value-types.js';

// What tunes the parts of ActiveMQ that Millrace does not have.

const MANAGEMENT_CONTEXT = marker('managementContext', null, 'Millrace has no JMX.', {
  ...each(flag, 'createConnector createMBeanServer useMBeanServer findTigerMbeanServer allowRemoteAddressInMBeanNames'),
  ...each(text, 'connectorHost connectorPath jmxDomainName brokerName suppressMBean'),
  ...each(anyInteger, 'connectorPort rmiServerPort'),
  environment: 'any elements',
});

export const TASK_RUNNER_FACTORY = marker('taskRunnerFactory', null, '`--workers` sets the number of threads.', {
  ...each(flag, 'daemon dedicatedTaskRunner'),
  ...each(anyInteger, 'maxIterationsPerRun maxThreadPoolSize priority'),
  shutdownAwaitTermination: anyInteger,
  name: text,
});

export const TEMP_STORE = marker('pListStoreImpl', null, 'Temporary files go in the data folder.', {
  ...each(flag, 'enableIndexWriteAsync failIfDatabaseIsLocked indexEnablePageCaching lazyInit'),
  ...each(sizeOrNone, 'indexCacheSize indexPageSize indexWriteBatchSize journalMaxFileLength journalMaxWriteBatchSize'),
  ...each(text, 'directory indexDirectory'),
  cleanupInterval: anyInteger,
});

export const JOB_SCHEDULER_USAGE = marker('jobSchedulerUsage', null, 'Jobs are in the one store.', {
  ...each(anyInteger, 'percentUsageMinDelta pollingTime'),
  limit: sizeOrNone,
  name: text,
});

const IO_EXCEPTION_HANDLERS = [
  'defaultIOExceptionHandler',
  'leaseLockerIOExceptionHandler',
  'jDBCIOExceptionHandler',
].map((name) =>
  leftOut(name, 'Millrace has its own rules for a store that fails', {
    ...each(flag, 'ignoreAllErrors ignoreNoSpaceErrors ignoreSQLExceptions stopStartConnectors systemExitOnShutdown'),
    ...each(text, 'noSpaceMessage sqlExceptionMessage'),
    resumeCheckSleepPeriod: anyInteger,
  }),
);

const NO_NETWORK = 'Only networks of brokers use it.';

export const NETWORK_BRIDGE_FILTERS = [
  marker('defaultNetworkBridgeFilterFactory', null, NO_NETWORK),
  marker('conditionalNetworkBridgeFilterFactory', null, NO_NETWORK, {
    ...each(anyInteger, 'rateDuration rateLimit replayDelay'),
    ...each(flag, 'replayWhenNoConsumers selectorAware'),
  }),
];

export const BROKER_TUNING = {
  ...each(
    flag,
    `useJmx populateUserNameInMBeans enableStatistics dedicatedTaskRunner useShutdownHook useLoggingForShutdownErrors
    systemExitOnShutdown start startAsync restartAllowed shutdownOnMasterFailure shutdownOnSlaveFailure
    monitorConnectionSplits networkConnectorStartAsync useVirtualDestSubs useVirtualDestSubsOnCreation
    splitSystemUsageForProducersConsumers enableMessageExpirationOnActiveDurableSubs useLocalHostBrokerName
    useAuthenticatedPrincipalForJMSXUserID useTempMirroredQueues`,
  ),
  ...each(
    anyInteger,
    'storeOpenWireVersion taskRunnerPriority persistenceThreadPriority maxPurgedDestinationsPerSweep',
  ),
  ...each(decimal(0, 100), 'consumerSystemUsagePortion producerSystemUsagePortion'),
  ...each(
    anyInteger,
    'mbeanInvocationTimeout schedulePeriodForDiskUsageCheck timeBeforePurgeTempDestinations waitForSlaveTimeout',
  ),
  ...each(
    text,
    `brokerId brokerObjectName vmConnectorURI diskUsageCheckRegrowThreshold schedulerDirectory schedulerDirectoryFile
    tmpDataDirectory`,
  ),
  systemExitOnShutdownExitCode: anyInteger,
  ...each(only(flag, false), 'cacheTempDestinations useMirroredQueues passiveSlave waitForSlave'),
  managementContext: [MANAGEMENT_CONTEXT],
  taskRunnerFactory: [TASK_RUNNER_FACTORY],
  persistenceTaskRunnerFactory: [TASK_RUNNER_FACTORY],
  tempDataStore: [TEMP_STORE],
  ioExceptionHandler: IO_EXCEPTION_HANDLERS,
  shutdownHooks: [SHUTDOWN_HOOK],
  // Files often have these empty. Whatever is in them is refused by its own name.
  networkConnectors: [],
  jmsBridgeConnectors: [],
  proxyConnectors: [],
  services: [],
};
