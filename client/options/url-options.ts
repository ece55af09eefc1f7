// The query options of a URL, under the Java client's names.
import { NEWEST_VERSION } from '../../protocols/openwire/codec/wire-settings.js';
import type { ConnectOptions } from '../api/options.js';
import { duration, flag, group, name, numberFrom, period, text, whole, type ChecksOf } from './checks.js';
import { JMS_CHECKS } from './option-checks.js';
import type { QueryRules } from './query.js';

/** Older versions cannot say which messages were delivered, or that a connection is a failover reconnect. */
const OLDEST_VERSION = 6;
/** A Java peer breaks with a smaller marshalling cache. */
const MIN_CACHE_SIZE = 256;

export const WIRE_FORMAT_DEFAULTS = {
  version: NEWEST_VERSION,
  tightEncodingEnabled: true,
  cacheEnabled: true,
  cacheSize: 1024,
  stackTraceEnabled: false,
  sizePrefixDisabled: false,
  tcpNoDelayEnabled: true,
  maxInactivityDuration: 30_000,
  maxInactivityDurationInitalDelay: 10_000,
  maxFrameSize: Number.MAX_SAFE_INTEGER,
};

const WIRE_FORMAT: ChecksOf<typeof WIRE_FORMAT_DEFAULTS> = {
  version: whole(OLDEST_VERSION, NEWEST_VERSION),
  tightEncodingEnabled: flag,
  cacheEnabled: flag,
  cacheSize: whole(MIN_CACHE_SIZE, 16_383),
  stackTraceEnabled: flag,
  sizePrefixDisabled: flag,
  tcpNoDelayEnabled: flag,
  maxInactivityDuration: period,
  maxInactivityDurationInitalDelay: period,
  maxFrameSize: whole(1, 2 ** 63),
};

export const FAILOVER_DEFAULTS = {
  initialReconnectDelay: 10,
  maxReconnectDelay: 30_000,
  useExponentialBackOff: true,
  backOffMultiplier: 2,
  maxReconnectAttempts: -1,
  startupMaxReconnectAttempts: -1,
  warnAfterReconnectAttempts: 10,
  randomize: true,
  timeout: -1,
  trackMessages: false,
  priorityBackup: false,
  priorityURIs: '',
};

export type FailoverSettings = Readonly<typeof FAILOVER_DEFAULTS>;

const FAILOVER: ChecksOf<FailoverSettings> = {
  initialReconnectDelay: duration,
  maxReconnectDelay: duration,
  useExponentialBackOff: flag,
  backOffMultiplier: numberFrom(1),
  maxReconnectAttempts: whole(-1),
  startupMaxReconnectAttempts: whole(-1),
  warnAfterReconnectAttempts: whole(-1),
  randomize: flag,
  timeout: numberFrom(-1),
  trackMessages: flag,
  priorityBackup: flag,
  priorityURIs: text,
};

export interface TransportQuery {
  readonly connectionTimeout?: number;
  readonly keepAlive?: boolean;
  readonly tcpNoDelay?: boolean;
  readonly useInactivityMonitor?: boolean;
  readonly verifyHostName?: boolean;
  readonly socket?: { readonly verifyHostName?: boolean };
  readonly wireFormat?: Partial<typeof WIRE_FORMAT_DEFAULTS>;
}

const TRANSPORT: ChecksOf<TransportQuery> = {
  connectionTimeout: duration,
  keepAlive: flag,
  tcpNoDelay: flag,
  useInactivityMonitor: flag,
  verifyHostName: flag,
  socket: group({ verifyHostName: flag }),
  wireFormat: group(WIRE_FORMAT),
};

export interface JmsQuery {
  readonly jms?: ConnectOptions & { readonly userName?: string; readonly clientID?: string };
}

export interface FailoverQuery extends Partial<FailoverSettings>, JmsQuery {
  /** The documented name of `backOffMultiplier`. */
  readonly reconnectDelayExponent?: number;
  readonly nested?: TransportQuery;
}

const jms = group({ ...JMS_CHECKS, userName: text, clientID: name });

const TRANSPORT_WITHOUT_EFFECT = [
  'closeAsync',
  'daemon',
  'diffServ',
  'ioBufferSize',
  'keepAliveResponseRequired',
  'socketBufferSize',
  'soLinger',
  'soTimeout',
  'soWriteTimeout',
  'trace',
  'typeOfService',
  'useKeepAlive',
  'useLocalHost',
  'wireFormat.includePlatformDetails',
  'wireFormat.maxFrameSizeEnabled',
];
const JMS_WITHOUT_EFFECT = [
  'alwaysSessionAsync',
  'auditDepth',
  'auditMaximumProducerNumber',
  'clientIDPrefix',
  'connectionIDPrefix',
  'connectResponseTimeout',
  'consumerFailoverRedeliveryWaitPeriod',
  'copyMessageOnSend',
  'disableTimeStampsByDefault',
  'maxThreadPoolSize',
  'nestedMapAndListEnabled',
  'objectMessageSerializationDefered',
  'optimizedAckScheduledAckInterval',
  'optimizedMessageDispatch',
  'prefetchPolicy.optimizeDurableTopicPrefetch',
  'rmIdFromConnectionId',
  'statsEnabled',
  'transactedIndividualAck',
  'trustAllPackages',
  'trustedPackages',
  'useDedicatedTaskRunner',
  'warnAboutUnstartedConnectionTimeout',
  'watchTopicAdvisories',
].map((option) => `jms.${option}`);
const FAILOVER_WITHOUT_EFFECT = [
  'backup',
  'backupPoolSize',
  'maxCacheSize',
  'rebalanceUpdateURIs',
  'reconnectSupported',
  'trackTransactionProducers',
  'updateURIsSupported',
  'updateURIsURL',
];

export const ADDRESS_RULES: QueryRules = {
  checks: { ...TRANSPORT, jms },
  withoutEffect: [...TRANSPORT_WITHOUT_EFFECT, ...JMS_WITHOUT_EFFECT, 'create', 'async', 'marshal'],
};

export const FAILOVER_RULES: QueryRules = {
  checks: { ...FAILOVER, reconnectDelayExponent: numberFrom(1), nested: group(TRANSPORT), jms },
  withoutEffect: [
    ...FAILOVER_WITHOUT_EFFECT,
    ...JMS_WITHOUT_EFFECT,
    ...TRANSPORT_WITHOUT_EFFECT.map((option) => `nested.${option}`),
  ],
};
