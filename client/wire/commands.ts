// The commands that the client writes, apart from messages. The channel numbers those that want an answer.
import type { Long } from '../../model/envelope.js';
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
import type { Settings } from '../options/settings.js';

export type Request = Exclude<Command, WireFormatInfo>;

export const UNNUMBERED = { commandId: 0, responseRequired: false } as const;
/** On the wire a session is only a name, so one serves all producers and consumers. */
export const SESSION = 1;
export const NOTHING_SEEN = -1;

export const AckType = { delivered: 0, poison: 1, standard: 2, redelivered: 3, expired: 6 } as const;
const TRANSACTION_STEPS = { begin: 0, commit: 2, rollback: 4 } as const;
const DESTINATION_CHANGES = { add: 0, remove: 1 } as const;

export const KEEP_ALIVE: Request = { kind: 'KeepAliveInfo', ...UNNUMBERED };
export const SHUTDOWN: Request = { kind: 'ShutdownInfo', ...UNNUMBERED };
/** Does nothing, but its answer covers all that was written before. */
export const FENCE: Request = { kind: 'FlushCommand', ...UNNUMBERED };

export function connectionInfo(
  connectionId: ConnectionId,
  { clientId, username, password }: Settings,
  faultTolerant: boolean,
  failoverReconnect: boolean,
): Request {
  return {
    kind: 'ConnectionInfo',
    ...UNNUMBERED,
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
  return { kind: 'SessionInfo', ...UNNUMBERED, sessionId: { kind: 'SessionId', connectionId, value: SESSION } };
}

export function producerInfo(producerId: ProducerId): Request {
  const unused = { destination: null, brokerPath: null, dispatchAsync: false, windowSize: 0 };
  return { kind: 'ProducerInfo', ...UNNUMBERED, ...unused, producerId };
}

export function removeInfo(objectId: RemovableId, lastDeliveredSequenceId: Long): Request {
  return { kind: 'RemoveInfo', ...UNNUMBERED, objectId, lastDeliveredSequenceId };
}

export function removeSubscriptionInfo(
  connectionId: ConnectionId,
  clientId: string,
  subscriptionName: string,
): Request {
  return { kind: 'RemoveSubscriptionInfo', ...UNNUMBERED, connectionId, clientId, subscriptionName };
}

export function destinationInfo(
  connectionId: ConnectionId,
  change: keyof typeof DESTINATION_CHANGES,
  destination: OpenWireDestination,
): Request {
  const operationType = DESTINATION_CHANGES[change];
  return {
    kind: 'DestinationInfo',
    ...UNNUMBERED,
    connectionId,
    destination,
    operationType,
    timeout: 0,
    brokerPath: null,
  };
}

export function transactionInfo(transactionId: LocalTransactionId, step: keyof typeof TRANSACTION_STEPS): Request {
  const { connectionId } = transactionId;
  return { kind: 'TransactionInfo', ...UNNUMBERED, connectionId, transactionId, type: TRANSACTION_STEPS[step] };
}

/** `timeout` is 0 to wait for ever, and -1 not to wait. */
export function messagePull(consumerId: ConsumerId, destination: OpenWireDestination, timeout: number): Request {
  return { kind: 'MessagePull', ...UNNUMBERED, consumerId, destination, timeout, correlationId: null, messageId: null };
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
