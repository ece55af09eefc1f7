import { invariant } from '../../../model/errors.js';
import type { Command, DataStructure } from './commands.js';
import { MESSAGE, type FieldCodec } from './fields.js';
import * as brokerOnly from './layouts/broker-only.js';
import * as identifiers from './layouts/identifiers.js';
import * as messaging from './layouts/messaging.js';
import * as session from './layouts/session.js';

interface TypeEntry<Type> {
  readonly code: number;
  /** The first version that has the type, if not 1. */
  readonly since?: number;
  fields(this: void, io: FieldCodec, it?: Type): Type;
}

type TypeEntries<Types extends DataStructure> = { readonly [Type in Types as Type['kind']]: TypeEntry<Type> };

const COMMANDS: TypeEntries<Command> = {
  WireFormatInfo: { code: 1, fields: session.wireFormatInfo },
  BrokerInfo: { code: 2, fields: session.brokerInfo },
  ConnectionInfo: { code: 3, fields: session.connectionInfo },
  SessionInfo: { code: 4, fields: session.sessionInfo },
  ConsumerInfo: { code: 5, fields: session.consumerInfo },
  ProducerInfo: { code: 6, fields: session.producerInfo },
  TransactionInfo: { code: 7, fields: session.transactionInfo },
  DestinationInfo: { code: 8, fields: session.destinationInfo },
  RemoveSubscriptionInfo: { code: 9, fields: session.removeSubscriptionInfo },
  KeepAliveInfo: { code: 10, fields: session.keepAliveInfo },
  ShutdownInfo: { code: 11, fields: session.shutdownInfo },
  RemoveInfo: { code: 12, fields: session.removeInfo },
  ControlCommand: { code: 14, fields: session.controlCommand },
  FlushCommand: { code: 15, fields: session.flushCommand },
  ConnectionError: { code: 16, fields: session.connectionError },
  ConsumerControl: { code: 17, fields: session.consumerControl },
  ConnectionControl: { code: 18, fields: session.connectionControl },
  ProducerAck: { code: 19, since: 3, fields: messaging.producerAck },
  MessagePull: { code: 20, since: 2, fields: messaging.messagePull },
  MessageDispatch: { code: 21, fields: messaging.messageDispatch },
  MessageAck: { code: 22, fields: messaging.messageAck },
  Message: { code: 23, fields: (io, it) => messaging.message('Message', io, it) },
  BytesMessage: { code: 24, fields: (io, it) => messaging.message('BytesMessage', io, it) },
  MapMessage: { code: 25, fields: (io, it) => messaging.message('MapMessage', io, it) },
  ObjectMessage: { code: 26, fields: (io, it) => messaging.message('ObjectMessage', io, it) },
  StreamMessage: { code: 27, fields: (io, it) => messaging.message('StreamMessage', io, it) },
  TextMessage: { code: 28, fields: (io, it) => messaging.message('TextMessage', io, it) },
  BlobMessage: { code: 29, since: 3, fields: messaging.blobMessage },
  Response: { code: 30, fields: messaging.response },
  ExceptionResponse: { code: 31, fields: messaging.exceptionResponse },
  DataResponse: { code: 32, fields: messaging.dataResponse },
  DataArrayResponse: { code: 33, fields: messaging.dataArrayResponse },
  IntegerResponse: { code: 34, fields: messaging.integerResponse },
  ReplayCommand: { code: 65, fields: brokerOnly.replayCommand },
  MessageDispatchNotification: { code: 90, fields: brokerOnly.messageDispatchNotification },
  BrokerSubscriptionInfo: { code: 92, since: 12, fields: brokerOnly.brokerSubscriptionInfo },
};

const FIELD_TYPES: TypeEntries<Exclude<DataStructure, Command>> = {
  DiscoveryEvent: { code: 40, fields: brokerOnly.discoveryEvent },
  JournalTopicAck: { code: 50, fields: brokerOnly.journalTopicAck },
  JournalQueueAck: { code: 52, fields: brokerOnly.journalQueueAck },
  JournalTrace: { code: 53, fields: brokerOnly.journalTrace },
  JournalTransaction: { code: 54, fields: brokerOnly.journalTransaction },
  SubscriptionInfo: { code: 55, fields: brokerOnly.subscriptionInfo },
  PartialCommand: { code: 60, fields: brokerOnly.partialCommand },
  LastPartialCommand: { code: 61, fields: brokerOnly.lastPartialCommand },
  NetworkBridgeFilter: { code: 91, fields: brokerOnly.networkBridgeFilter },
  Queue: { code: 100, fields: (io, it) => identifiers.destination('Queue', io, it) },
  Topic: { code: 101, fields: (io, it) => identifiers.destination('Topic', io, it) },
  TempQueue: { code: 102, fields: (io, it) => identifiers.destination('TempQueue', io, it) },
  TempTopic: { code: 103, fields: (io, it) => identifiers.destination('TempTopic', io, it) },
  MessageId: { code: 110, fields: identifiers.messageId },
  LocalTransactionId: { code: 111, fields: identifiers.localTransactionId },
  XATransactionId: { code: 112, fields: identifiers.xaTransactionId },
  ConnectionId: { code: 120, fields: identifiers.connectionId },
  SessionId: { code: 121, fields: identifiers.sessionId },
  ConsumerId: { code: 122, fields: identifiers.consumerId },
  ProducerId: { code: 123, fields: identifiers.producerId },
  BrokerId: { code: 124, fields: identifiers.brokerId },
};

export interface WireType extends Required<TypeEntry<DataStructure>> {
  readonly kind: string;
  readonly isCommand: boolean;
  /** When nested in tight encoding, the type has an extra flag that says whether it is encoded as a whole frame. */
  readonly hasFrameFlag: boolean;
}

const TYPES = Object.entries<TypeEntry<DataStructure>>({ ...COMMANDS, ...FIELD_TYPES }).map(
  ([kind, { code, since = 1, fields }]): WireType => ({
    kind,
    code,
    since,
    fields,
    isCommand: kind in COMMANDS,
    hasFrameFlag: kind === 'WireFormatInfo' || (code >= MESSAGE.firstCode && code <= MESSAGE.lastCode),
  }),
);

const BY_CODE = Array.from({ length: 256 }, (_, code) => TYPES.find((type) => type.code === code));
const BY_KIND = new Map(TYPES.map((type) => [type.kind, type]));

export function typeWithCode(code: number): WireType | undefined {
  return BY_CODE[code];
}

export function typeOf(value: DataStructure): WireType {
  const type = BY_KIND.get(value.kind);
  invariant(type !== undefined, 'every kind is in the type table');
  return type;
}
