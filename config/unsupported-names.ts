// The names that ActiveMQ 5.17 knows and Millrace does not, so that a refusal can tell them from typing mistakes.

const SOCKET_OPTIONS = `
    allowLinkStealing connectionTimeout logWriterName maxInactivityDuration maxInactivityDurationInitalDelay
    minmumWireFormatVersion soTimeout startLogging trace transport.connectAttemptTimeout transport.connectionTimeout
    transport.diffServ transport.keepAlive transport.keepAliveResponseRequired transport.logWriterName
    transport.soLinger transport.soTimeout transport.soWriteTimeout transport.startLogging transport.tcpNoDelay
    transport.threadName transport.trace transport.typeOfService transport.useInactivityMonitor transport.useKeepAlive`;

/** By the element that holds them. `scheme`, `openwire` and `stomp` stand for the parts of a connector's URI. */
const NAMES: Readonly<Record<string, string>> = {
  abortSlowAckConsumerStrategy: 'brokerService',
  abortSlowConsumerStrategy: 'brokerService',
  beans: 'alias bean beans description import property-placeholder',
  broker: `
    adminView anonymousProducerAdvisorySupport brokerContext brokerId brokerObjectName cacheTempDestinations
    consumerSystemUsage consumerSystemUsagePortion dataDirectory dataDirectoryFile deleteAllMessagesOnStartup
    destinationFactory destinationInterceptors destinations diskUsageCheckRegrowThreshold
    enableMessageExpirationOnActiveDurableSubs enableStatistics ioExceptionHandler jmsBridgeConnectors
    jobSchedulerStore maxPurgedDestinationsPerSweep maxSchedulerRepeatAllowed messageAuthorizationPolicy
    monitorConnectionSplits networkConnectorStartAsync networkConnectorURIs passiveSlave persistenceFactory
    persistenceTaskRunnerFactory populateJMSXUserID producerSystemUsage producerSystemUsagePortion proxyConnectors
    regionBroker restartAllowed schedulePeriodForDestinationPurge schedulePeriodForDiskUsageCheck schedulerDirectory
    schedulerDirectoryFile schedulerSupport services shutdownHooks shutdownOnMasterFailure shutdownOnSlaveFailure
    splitSystemUsageForProducersConsumers sslContext start startException systemExitOnShutdownExitCode
    taskRunnerFactory tempDataStore timeBeforePurgeTempDestinations tmpDataDirectory transportConnectorURIs
    useAuthenticatedPrincipalForJMSXUserID useLocalHostBrokerName useMirroredQueues useTempMirroredQueues
    useVirtualDestSubs useVirtualDestSubsOnCreation useVirtualTopics vmConnectorURI waitForSlave waitForSlaveTimeout`,
  deadLetterQueue: 'tempQueue tempTopic',
  discarding: 'deadLetterQueue',
  dispatchPolicy: `
    clientIdFilterDispatchPolicy priorityDispatchPolicy priorityNetworkDispatchPolicy`,
  fixedCountSubscriptionRecoveryPolicy: 'broker',
  fixedSizedSubscriptionRecoveryPolicy: 'broker buffer',
  kahaDB: `
    archiveDataLogs brokerName brokerService databaseLockedWaitDelay directory directoryArchive indexDirectory locker
    purgeRecoveredXATransactionStrategy scheduledThreadPoolExecutor stopOnError transactionIdTransformer usageManager
    useLock`,
  lastImageSubscriptionRecoveryPolicy: 'broker',
  managementContext: 'environment MBeanServer server',
  memoryUsage: 'executor limiter parent percentUsage portion usage usagePortion',
  networkConnectors: 'ldapNetworkConnector multicastNetworkConnector networkConnector',
  noSubscriptionRecoveryPolicy: 'broker',
  persistenceAdapter: `
    jdbcPersistenceAdapter journalPersistenceAdapter memoryPersistenceAdapter mKahaDB`,
  plugins: `
    authorizationPlugin connectionDotFilePlugin destinationDotFilePlugin destinationPathSeparatorPlugin
    destinationsPlugin discardingDLQBrokerPlugin forcePersistencyModeBrokerPlugin jaasAuthenticationPlugin
    jaasCertificateAuthenticationPlugin jaasDualAuthenticationPlugin loggingBrokerPlugin multicastTraceBrokerPlugin
    partitionBrokerPlugin redeliveryPlugin runtimeConfigurationPlugin simpleAuthenticationPlugin
    statisticsBrokerPlugin traceBrokerPathPlugin udpTraceBrokerPlugin virtualSelectorCacheBrokerPlugin`,
  policyEntry: `
    advisoryForConsumed advisoryForDelivery advisoryForDiscardingMessages advisoryForFastProducers
    advisoryForSlowConsumers advisoryWhenFull destination gcInactiveDestinations gcWithNetworkConsumers
    inactiveTimeoutBeforeGC inactiveTimoutBeforeGC includeBodyForAdvisory maxDestinations minimumMessageSize
    networkBridgeFilterFactory sendAdvisoryIfNoConsumers sendDuplicateFromStoreToDLQ`,
  policyMap: 'entries',
  queue: 'compositeDestinations DLQ properties',
  scheme: `
    amqp amqp+nio amqp+nio+ssl amqp+ssl auto auto+nio auto+nio+ssl auto+ssl http https mqtt mqtt+nio mqtt+nio+ssl
    mqtt+ssl multicast nio+ssl ssl stomp+nio+ssl stomp+ssl udp vm ws wss`,
  storeUsage: 'executor limiter parent store usagePortion',
  subscriptionRecoveryPolicy: `
    queryBasedSubscriptionRecoveryPolicy retainedMessageSubscriptionRecoveryPolicy`,
  systemUsage: `
    adapter checkLimitsLogLevel executor jobSchedulerStore jobSchedulerUsage parent sendFailIfNoSpaceExplicitySet
    tempStore`,
  tempUsage: 'executor limiter parent store usagePortion',
  timedSubscriptionRecoveryPolicy: 'broker',
  timeStampingBrokerPlugin: 'adminConnectionContext next',
  topic: 'compositeDestinations DLQ properties',
  transportConnector: `
    allowLinkStealing brokerInfo brokerService discoveryAgent discoveryUri maximumConsumersAllowedPerConnection
    maximumProducersAllowedPerConnection messageAuthorizationPolicy publishedAddressPolicy rebalanceClusterClients
    server taskRunnerFactory updateClusterClients updateClusterClientsOnRemove updateClusterFilter`,
  openwire: `${SOCKET_OPTIONS}
    wireFormat.host wireFormat.maxFrameSizeEnabled wireFormat.platformDetails wireFormat.providerName
    wireFormat.providerVersion`,
  stomp: SOCKET_OPTIONS,
};

export const UNSUPPORTED_NAMES: ReadonlyMap<string, readonly string[]> = new Map(
  Object.entries(NAMES).map(([owner, names]) => [owner, names.trim().split(/\s+/)]),
);
