// The commands that open, control and close connections, sessions, producers, consumers and transactions.
import type {
  BrokerInfo,
  ConnectionControl,
  ConnectionError,
  ConnectionInfo,
  ConsumerControl,
  ConsumerInfo,
  ControlCommand,
  DestinationInfo,
  FlushCommand,
  KeepAliveInfo,
  ProducerInfo,
  RemoveInfo,
  RemoveSubscriptionInfo,
  SessionInfo,
  ShutdownInfo,
  TransactionInfo,
  WireFormatInfo,
} from '../commands.js';
import {
  BRIDGE_FILTER,
  BROKER_ID,
  BROKER_INFO,
  CONNECTION_ID,
  CONSUMER_ID,
  DESTINATION,
  PRODUCER_ID,
  REMOVABLE_ID,
  SESSION_ID,
  TRANSACTION_ID,
  type FieldCodec,
} from '../fields.js';

export function wireFormatInfo(io: FieldCodec, it?: WireFormatInfo): WireFormatInfo {
  return {
    kind: 'WireFormatInfo',
    magic: io.magic(it?.magic),
    version: io.int(it?.version),
    properties: io.bytes(it?.properties),
  };
}

export function brokerInfo(io: FieldCodec, it?: BrokerInfo): BrokerInfo {
  return {
    kind: 'BrokerInfo',
    commandId: io.int(it?.commandId),
    responseRequired: io.bool(it?.responseRequired),
    brokerId: io.cached(BROKER_ID, it?.brokerId),
    brokerUrl: io.string(it?.brokerUrl),
    peerBrokerInfos: io.array(BROKER_INFO, it?.peerBrokerInfos),
    brokerName: io.string(it?.brokerName),
    slaveBroker: io.bool(it?.slaveBroker),
    masterBroker: io.bool(it?.masterBroker),
    faultTolerantConfiguration: io.bool(it?.faultTolerantConfiguration),
    duplexConnection: io.version >= 2 && io.bool(it?.duplexConnection),
    networkConnection: io.version >= 2 && io.bool(it?.networkConnection),
    connectionId: io.version >= 2 ? io.long(it?.connectionId) : 0,
    brokerUploadUrl: io.version >= 3 ? io.string(it?.brokerUploadUrl) : null,
    networkProperties: io.version >= 3 ? io.string(it?.networkProperties) : null,
  };
}

export function connectionInfo(io: FieldCodec, it?: ConnectionInfo): ConnectionInfo {
  return {
    kind: 'ConnectionInfo',
    commandId: io.int(it?.commandId),
    responseRequired: io.bool(it?.responseRequired),
    connectionId: io.cached(CONNECTION_ID, it?.connectionId),
    clientId: io.string(it?.clientId),
    password: io.string(it?.password),
    userName: io.string(it?.userName),
    brokerPath: io.array(BROKER_ID, it?.brokerPath),
    brokerMasterConnector: io.bool(it?.brokerMasterConnector),
    manageable: io.bool(it?.manageable),
    clientMaster: io.version >= 2 && io.bool(it?.clientMaster),
    faultTolerant: io.version >= 6 && io.bool(it?.faultTolerant),
    failoverReconnect: io.version >= 6 && io.bool(it?.failoverReconnect),
    clientIp: io.version >= 8 ? io.string(it?.clientIp) : null,
  };
}

export function sessionInfo(io: FieldCodec, it?: SessionInfo): SessionInfo {
  return {
    kind: 'SessionInfo',
    commandId: io.int(it?.commandId),
    responseRequired: io.bool(it?.responseRequired),
    sessionId: io.cached(SESSION_ID, it?.sessionId),
  };
}

export function consumerInfo(io: FieldCodec, it?: ConsumerInfo): ConsumerInfo {
  return {
    kind: 'ConsumerInfo',
    commandId: io.int(it?.commandId),
    responseRequired: io.bool(it?.responseRequired),
    consumerId: io.cached(CONSUMER_ID, it?.consumerId),
    browser: io.bool(it?.browser),
    destination: io.cached(DESTINATION, it?.destination),
    prefetchSize: io.int(it?.prefetchSize),
    maximumPendingMessageLimit: io.int(it?.maximumPendingMessageLimit),
    dispatchAsync: io.bool(it?.dispatchAsync),
    selector: io.string(it?.selector),
    clientId: io.version >= 10 ? io.string(it?.clientId) : null,
    subscriptionName: io.string(it?.subscriptionName),
    noLocal: io.bool(it?.noLocal),
    exclusive: io.bool(it?.exclusive),
    retroactive: io.bool(it?.retroactive),
    priority: io.byte(it?.priority),
    brokerPath: io.array(BROKER_ID, it?.brokerPath),
    additionalPredicate: io.object(BRIDGE_FILTER, it?.additionalPredicate),
    networkSubscription: io.bool(it?.networkSubscription),
    optimizedAcknowledge: io.bool(it?.optimizedAcknowledge),
    noRangeAcks: io.bool(it?.noRangeAcks),
    networkConsumerPath: io.version >= 4 ? io.array(CONSUMER_ID, it?.networkConsumerPath) : null,
  };
}

export function producerInfo(io: FieldCodec, it?: ProducerInfo): ProducerInfo {
  return {
    kind: 'ProducerInfo',
    commandId: io.int(it?.commandId),
    responseRequired: io.bool(it?.responseRequired),
    producerId: io.cached(PRODUCER_ID, it?.producerId),
    destination: io.cached(DESTINATION, it?.destination),
    brokerPath: io.array(BROKER_ID, it?.brokerPath),
    dispatchAsync: io.version >= 2 && io.bool(it?.dispatchAsync),
    windowSize: io.version >= 3 ? io.int(it?.windowSize) : 0,
  };
}

export function transactionInfo(io: FieldCodec, it?: TransactionInfo): TransactionInfo {
  return {
    kind: 'TransactionInfo',
    commandId: io.int(it?.commandId),
    responseRequired: io.bool(it?.responseRequired),
    connectionId: io.cached(CONNECTION_ID, it?.connectionId),
    transactionId: io.cached(TRANSACTION_ID, it?.transactionId),
    type: io.byte(it?.type),
  };
}

export function destinationInfo(io: FieldCodec, it?: DestinationInfo): DestinationInfo {
  return {
    kind: 'DestinationInfo',
    commandId: io.int(it?.commandId),
    responseRequired: io.bool(it?.responseRequired),
    connectionId: io.cached(CONNECTION_ID, it?.connectionId),
    destination: io.cached(DESTINATION, it?.destination),
    operationType: io.byte(it?.operationType),
    timeout: io.long(it?.timeout),
    brokerPath: io.array(BROKER_ID, it?.brokerPath),
  };
}

export function removeSubscriptionInfo(io: FieldCodec, it?: RemoveSubscriptionInfo): RemoveSubscriptionInfo {
  return {
    kind: 'RemoveSubscriptionInfo',
    commandId: io.int(it?.commandId),
    responseRequired: io.bool(it?.responseRequired),
    connectionId: io.cached(CONNECTION_ID, it?.connectionId),
    subscriptionName: io.string(it?.subscriptionName),
    clientId: io.string(it?.clientId),
  };
}

export function keepAliveInfo(io: FieldCodec, it?: KeepAliveInfo): KeepAliveInfo {
  return {
    kind: 'KeepAliveInfo',
    commandId: io.int(it?.commandId),
    responseRequired: io.bool(it?.responseRequired),
  };
}

export function shutdownInfo(io: FieldCodec, it?: ShutdownInfo): ShutdownInfo {
  return {
    kind: 'ShutdownInfo',
    commandId: io.int(it?.commandId),
    responseRequired: io.bool(it?.responseRequired),
  };
}

export function removeInfo(io: FieldCodec, it?: RemoveInfo): RemoveInfo {
  return {
    kind: 'RemoveInfo',
    commandId: io.int(it?.commandId),
    responseRequired: io.bool(it?.responseRequired),
    objectId: io.cached(REMOVABLE_ID, it?.objectId),
    lastDeliveredSequenceId: io.version >= 5 ? io.long(it?.lastDeliveredSequenceId) : 0,
  };
}

export function controlCommand(io: FieldCodec, it?: ControlCommand): ControlCommand {
  return {
    kind: 'ControlCommand',
    commandId: io.int(it?.commandId),
    responseRequired: io.bool(it?.responseRequired),
    command: io.string(it?.command),
  };
}

export function flushCommand(io: FieldCodec, it?: FlushCommand): FlushCommand {
  return {
    kind: 'FlushCommand',
    commandId: io.int(it?.commandId),
    responseRequired: io.bool(it?.responseRequired),
  };
}

export function connectionError(io: FieldCodec, it?: ConnectionError): ConnectionError {
  return {
    kind: 'ConnectionError',
    commandId: io.int(it?.commandId),
    responseRequired: io.bool(it?.responseRequired),
    exception: io.throwable(it?.exception),
    connectionId: io.object(CONNECTION_ID, it?.connectionId),
  };
}

export function consumerControl(io: FieldCodec, it?: ConsumerControl): ConsumerControl {
  return {
    kind: 'ConsumerControl',
    commandId: io.int(it?.commandId),
    responseRequired: io.bool(it?.responseRequired),
    destination: io.version >= 6 ? io.object(DESTINATION, it?.destination) : null,
    close: io.bool(it?.close),
    consumerId: io.object(CONSUMER_ID, it?.consumerId),
    prefetch: io.int(it?.prefetch),
    flush: io.version >= 2 && io.bool(it?.flush),
    start: io.version >= 2 && io.bool(it?.start),
    stop: io.version >= 2 && io.bool(it?.stop),
  };
}

export function connectionControl(io: FieldCodec, it?: ConnectionControl): ConnectionControl {
  return {
    kind: 'ConnectionControl',
    commandId: io.int(it?.commandId),
    responseRequired: io.bool(it?.responseRequired),
    close: io.bool(it?.close),
    exit: io.bool(it?.exit),
    faultTolerant: io.bool(it?.faultTolerant),
    resume: io.bool(it?.resume),
    suspend: io.bool(it?.suspend),
    connectedBrokers: io.version >= 6 ? io.string(it?.connectedBrokers) : null,
    reconnectTo: io.version >= 6 ? io.string(it?.reconnectTo) : null,
    rebalanceConnection: io.version >= 6 && io.bool(it?.rebalanceConnection),
    token: io.version >= 8 ? io.bytes(it?.token) : null,
  };
}
