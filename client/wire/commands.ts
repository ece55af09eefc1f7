// The commands that the client writes, apart from messages. BrokerConnection numbers those that need a response.
import type { Long } from '../../model/message/envelope.js';
import type {
  Command,
  ConnectionId,
  ConsumerId,
  LocalTransactionId,
  MessageAck,
  MessageId,
  OpenWireDestination,
  ProducerId,
  RemovableId,
  Throwable,
  WireFormatInfo,
} from '../../protocols/openwire/codec/commands.js';
import type { ConnectionSettings } from '../options/settings.js';

export type Request = Exclude<Command, WireFormatInfo>;

export const NO_RESPONSE = { commandId: 0, responseRequired: false } as const;
/** On the wire a session is only a name, so one serves all producers and consumers. */
export const SHARED_SESSION_ID = 1;
export const NOTHING_DELIVERED = -1;

export const AckType = { delivered: 0, poison: 1, standard: 2, redelivered: 3, expired: 6 } as const;
const TRANSACTION_STEPS = { begin: 0, commit: 2, rollback: 4 } as const;
const DESTINATION_CHANGES = { add: 0, remove: 1 } as const;

export const KEEP_ALIVE: Request = { kind: 'KeepAliveInfo', ...NO_RESPONSE };
export const SHUTDOWN: Request = { kind: 'ShutdownInfo', ...NO_RESPONSE };
/** A command with no effect, whose response confirms all earlier commands. */
export const ORDERING_BARRIER: Request = { kind: 'FlushCommand', ...NO_RESPONSE };

export function connectionInfo(
  connectionId: ConnectionId,
  { clientId, username, password }: ConnectionSettings,
  faultTolerant: boolean,
  failoverReconnect: boolean,
): Request {
  return {
    kind: 'ConnectionInfo',
    ...NO_RESPONSE,
    connectionId,
    clientId: clientId ?? connectionId.value,
    password: password ?? null,
    userName: username ?? null,
    brokerPath: null,
    brokerMasterConnector: false,
    // ActiveMQ tells only such a client that a policy has set its prefetch to 0.
    manageable: true,
    clientMaster: true,
    faultTolerant,
    failoverReconnect,
    clientIp: null,
  };
}

export function sessionInfo({ value: connectionId }: ConnectionId): Request {
  return {
    kind: 'SessionInfo',
    ...NO_RESPONSE,
    sessionId: { kind: 'SessionId', connectionId, value: SHARED_SESSION_ID },
  };
}

export function producerInfo(producerId: ProducerId): Request {
  const unused = { destination: null, brokerPath: null, dispatchAsync: false, windowSize: 0 };
  return { kind: 'ProducerInfo', ...NO_RESPONSE, ...unused, producerId };
}

export function removeInfo(objectId: RemovableId, lastDeliveredSequenceId: Long): Request {
  return { kind: 'RemoveInfo', ...NO_RESPONSE, objectId, lastDeliveredSequenceId };
}

export function removeSubscriptionInfo(
  connectionId: ConnectionId,
  clientId: string,
  subscriptionName: string,
): Request {
  return { kind: 'RemoveSubscriptionInfo', ...NO_RESPONSE, connectionId, clientId, subscriptionName };
}

export function destinationInfo(
  connectionId: ConnectionId,
  change: keyof typeof DESTINATION_CHANGES,
  destination: OpenWireDestination,
): Request {
  const operationType = DESTINATION_CHANGES[change];
  return {
    kind: 'DestinationInfo',
    ...NO_RESPONSE,
    connectionId,
    destination,
    operationType,
    timeout: 0,
    brokerPath: null,
  };
}

export function transactionInfo(transactionId: LocalTransactionId, step: keyof typeof TRANSACTION_STEPS): Request {
  const { connectionId } = transactionId;
  return { kind: 'TransactionInfo', ...NO_RESPONSE, connectionId, transactionId, type: TRANSACTION_STEPS[step] };
}

/** `timeout` is 0 to wait for ever, and -1 not to wait. */
export function messagePull(consumerId: ConsumerId, destination: OpenWireDestination, timeout: number): Request {
  return {
    kind: 'MessagePull',
    ...NO_RESPONSE,
    consumerId,
    destination,
    timeout,
    correlationId: null,
    messageId: null,
  };
}

/** Messages of one destination that were dispatched to one consumer one after another. */
export interface AckRange {
  readonly destination: OpenWireDestination | null;
  readonly first: MessageId | null;
  readonly last: MessageId | null;
  readonly count: number;
}

export function messageAck(
  consumerId: ConsumerId,
  ackType: number,
  { destination, first, last, count }: AckRange,
  transactionId: LocalTransactionId | null = null,
  poisonCause: Throwable | null = null,
): MessageAck {
  return {
    kind: 'MessageAck',
    commandId: 0,
    responseRequired: false,
    destination,
    transactionId,
    consumerId,
    ackType,
    firstMessageId: first,
    lastMessageId: last,
    messageCount: count,
    poisonCause,
  };
}
