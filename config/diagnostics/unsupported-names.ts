// The names that ActiveMQ 5.17 knows and Millrace does not, so that a refusal can tell them from typing mistakes.

/** The key for the elements that are refused in any wrapper, with all their content. */
export const ANY_WRAPPER = '*';

const ELEMENTS = `
    axionJDBCAdapter blobJDBCAdapter brokerService bytesJDBCAdapter cachedLDAPAuthorizationMap
    clientIdFilterDispatchPolicy compositeDemandForwardingBridge connectionFactory db2JDBCAdapter
    defaultJDBCAdapter defaultUsageCapacity demandForwardingBridge destinationEntry destinationPathSeparatorPlugin
    forcePersistencyModeBroker forcePersistencyModeBrokerPlugin forwardingBridge hsqldb-jdbc-adapter
    imageBasedJDBCAdaptor inboundQueueBridge inboundTopicBridge informixJDBCAdapter
    jaasCertificateAuthenticationPlugin jaasDualAuthenticationPlugin jmsQueueConnector
    jmsTopicConnector journalPersistenceAdapter journalPersistenceAdapterFactory journaledJDBC lDAPAuthorizationMap
    ldapNetworkConnector maxdb-jdbc-adapter mirroredQueue
    multicastNetworkConnector mysql-jdbc-adapter networkConnector oracleBlobJDBCAdapter oracleJDBCAdapter
    outboundQueueBridge outboundTopicBridge partitionBrokerPlugin pooledConnectionFactory
    prefetchPolicy priorityDispatchPolicy priorityNetworkDispatchPolicy proxyConnector
    queryBasedSubscriptionRecoveryPolicy queueDispatchSelector reconnectionPolicy
    retainedMessageSubscriptionRecoveryPolicy simpleAuthorizationMap simpleDispatchSelector simpleJmsMessageConvertor
    sqlServerJDBCAdapter streamJDBCAdapter sybase-jdbc-adapter tempQueue tempTopic
    transact-database-locker transact-jdbc-adapter usageCapacity virtualSelectorCacheBrokerPlugin xaConnectionFactory`;

/** Stores that ActiveMQ has removed, but that older files still name. */
const RETIRED_STORES = 'amqPersistenceAdapter kahaPersistenceAdapter levelDB replicatedLevelDB';

/** These serve a store in PostgreSQL, and are refused anywhere else, as under `kahaDB`. */
export const ONLY_FOR_POSTGRESQL = ['database-locker', 'jdbcPersistenceAdapter', 'lease-database-locker'];

/** Keyed by the parent element. `uri` stands for the options of a connector's URI. */
const NAMES: Readonly<Record<string, string>> = {
  [ANY_WRAPPER]: `${ELEMENTS} ${RETIRED_STORES} ${ONLY_FOR_POSTGRESQL.join(' ')}`,
  abortSlowAckConsumerStrategy: 'brokerService',
  abortSlowConsumerStrategy: 'brokerService',
  authorizationEntry: 'adminACLs destination readACLs writeACLs',
  authorizationMap: 'entries',
  broker: `
    adminView brokerContext consumerSystemUsage destinationFactory jobSchedulerStore messageAuthorizationPolicy
    networkConnectorURIs persistenceFactory producerSystemUsage regionBroker startException transportConnectorURIs`,
  'database-locker': 'exceptionHandler lockable statements',
  defaultIOExceptionHandler: 'brokerService',
  destinationsPlugin: 'adminConnectionContext next',
  filteredDestination: 'destination filter',
  filteredKahaDB: 'destination template usage',
  fixedCountSubscriptionRecoveryPolicy: 'broker',
  fixedSizedSubscriptionRecoveryPolicy: 'broker buffer',
  jDBCIOExceptionHandler: 'brokerService',
  jobSchedulerUsage: 'executor limiter parent percentUsage store usagePortion',
  jdbcPersistenceAdapter: 'brokerService databaseLocker ds scheduledThreadPoolExecutor usageManager wireFormat',
  kahaDB: 'brokerService scheduledThreadPoolExecutor transactionIdTransformer usageManager',
  lastImageSubscriptionRecoveryPolicy: 'broker',
  'lease-database-locker': 'lockable statements',
  leaseLockerIOExceptionHandler: 'brokerService',
  loggingBrokerPlugin: 'adminConnectionContext next',
  mKahaDB: 'brokerService scheduledThreadPoolExecutor transactionStore usageManager',
  managementContext: 'MBeanServer server',
  memoryPersistenceAdapter: 'usageManager',
  memoryUsage: 'executor limiter parent percentUsage portion usage usagePortion',
  multicastTraceBrokerPlugin: 'adminConnectionContext next wireFormat wireFormatFactory',
  noSubscriptionRecoveryPolicy: 'broker',
  pListStoreImpl: 'brokerService',
  policyEntry: 'destination',
  policyMap: 'entries',
  'postgresql-jdbc-adapter': 'statements',
  queue: 'compositeDestinations properties',
  redeliveryPlugin: 'adminConnectionContext next',
  redeliveryPolicy: 'destination',
  redeliveryPolicyMap: 'entries',
  'shared-file-locker': 'lockable',
  simpleAuthenticationPlugin: 'userGroups userPasswords',
  statements: `
    addMessageStatement clearDurableLastAckInTxStatement clearXidFlagStatement createDurableSubStatement
    createLockSchemaStatements createSchemaStatements currentDateTimeStatement deleteOldMessagesStatementWithPriority
    deleteSubscriptionStatement destinationMessageCountStatement dropAckPKAlterStatementEnd dropSchemaStatements
    durableSubAcksTableName durableSubscriberMessageCountStatement durableSubscriberMessageCountStatementWithPriority
    findAcksPendingOutcomeStatement findAllDestinationsStatement findAllDurableSubMessagesStatement
    findAllDurableSubsStatement findAllMessageIdsStatement findAllMessagesStatement findDurableSubMessagesStatement
    findDurableSubStatement findLastSequenceIdInAcksStatement findLastSequenceIdInMsgsStatement
    findMessageByIdStatement findMessageSequenceIdStatement findMessageStatement findNextMessagesByPriorityStatement
    findNextMessagesStatement findOpsPendingOutcomeStatement findXidByIdStatement insertDurablePriorityAckStatement
    lastAckedDurableSubscriberMessageStatement lastProducerSequenceIdStatement leaseObtainStatement
    leaseOwnerStatement leaseUpdateStatement lockCreateStatement lockTableName lockUpdateStatement messageTableName
    nextDurableSubscriberMessageStatement removeAllMessagesStatement removeAllSubscriptionsStatement
    removeMessageStatment selectDurablePriorityAckStatement updateDurableLastAckInTxStatement
    updateDurableLastAckStatement updateDurableLastAckWithPriorityInTxStatement
    updateDurableLastAckWithPriorityStatement updateLastPriorityAckRowOfDurableSubStatement updateMessageStatement
    updateXidFlagStatement useExternalMessageReferences useLockCreateWhereClause`,
  storeUsage: 'executor limiter parent percentUsage store usagePortion',
  systemUsage: 'adapter executor jobSchedulerStore parent',
  taskRunnerFactory: 'executor rejectedTaskHandler threadClassLoader',
  tempDestinationAuthorizationEntry: 'adminACLs destination readACLs writeACLs',
  tempUsage: 'executor limiter parent percentUsage store usagePortion',
  timeStampingBrokerPlugin: 'adminConnectionContext next',
  timedSubscriptionRecoveryPolicy: 'broker',
  topic: 'compositeDestinations properties',
  traceBrokerPathPlugin: 'adminConnectionContext next',
  udpTraceBrokerPlugin: 'adminConnectionContext next wireFormat wireFormatFactory',
  sslContext: 'keyManagers secureRandom SSLContext trustManagers',
  transportConnector: 'brokerInfo brokerService discoveryAgent messageAuthorizationPolicy server taskRunnerFactory',
  publishedAddressPolicy: 'hostMapping portMapping',
  uri: 'jetty.config',
};

export const UNSUPPORTED_NAMES: ReadonlyMap<string, readonly string[]> = new Map(
  Object.entries(NAMES).map(([owner, names]) => [owner, names.trim().split(/\s+/)]),
);
