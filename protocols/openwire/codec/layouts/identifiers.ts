// Destinations and ids.
import type {
  BrokerId,
  ConnectionId,
  ConsumerId,
  LocalTransactionId,
  MessageId,
  OpenWireDestination,
  ProducerId,
  SessionId,
  XATransactionId,
} from '../commands.js';
import { CONNECTION_ID, PRODUCER_ID, type FieldCodec } from '../fields.js';

export function destination<Kind extends OpenWireDestination['kind']>(
  kind: Kind,
  io: FieldCodec,
  it?: OpenWireDestination,
): { kind: Kind; name: string } {
  return { kind, name: io.string(it?.name) ?? '' };
}

export function messageId(io: FieldCodec, it?: MessageId): MessageId {
  return {
    kind: 'MessageId',
    textView: io.version >= 10 ? io.string(it?.textView) : null,
    producerId: io.cached(PRODUCER_ID, it?.producerId),
    producerSequenceId: io.long(it?.producerSequenceId),
    brokerSequenceId: io.long(it?.brokerSequenceId),
  };
}

export function localTransactionId(io: FieldCodec, it?: LocalTransactionId): LocalTransactionId {
  return {
    kind: 'LocalTransactionId',
    value: io.long(it?.value),
    connectionId: io.cached(CONNECTION_ID, it?.connectionId),
  };
}

export function xaTransactionId(io: FieldCodec, it?: XATransactionId): XATransactionId {
  return {
    kind: 'XATransactionId',
    formatId: io.int(it?.formatId),
    globalTransactionId: io.copiedBytes(it?.globalTransactionId),
    branchQualifier: io.copiedBytes(it?.branchQualifier),
  };
}

export function connectionId(io: FieldCodec, it?: ConnectionId): ConnectionId {
  return {
    kind: 'ConnectionId',
    value: io.string(it?.value) ?? '',
  };
}

export function sessionId(io: FieldCodec, it?: SessionId): SessionId {
  return {
    kind: 'SessionId',
    connectionId: io.string(it?.connectionId) ?? '',
    value: io.long(it?.value),
  };
}

export function consumerId(io: FieldCodec, it?: ConsumerId): ConsumerId {
  return {
    kind: 'ConsumerId',
    connectionId: io.string(it?.connectionId) ?? '',
    sessionId: io.long(it?.sessionId),
    value: io.long(it?.value),
  };
}

export function producerId(io: FieldCodec, it?: ProducerId): ProducerId {
  return {
    kind: 'ProducerId',
    connectionId: io.string(it?.connectionId) ?? '',
    value: io.long(it?.value),
    sessionId: io.long(it?.sessionId),
  };
}

export function brokerId(io: FieldCodec, it?: BrokerId): BrokerId {
  return {
    kind: 'BrokerId',
    value: io.string(it?.value) ?? '',
  };
}
