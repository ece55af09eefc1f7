// Every type that OpenWire carries, with its fields in wire order. A field that the agreed version lacks is read as
// null, false or 0, and is not written. Decoded byte fields are Buffers that view the frame.
import type { Long } from '../../../model/message/envelope.js';

/** The types that a frame may hold. */
export type Command =
  | WireFormatInfo
  | BrokerInfo
  | ConnectionInfo
  | SessionInfo
  | ConsumerInfo
  | ProducerInfo
  | TransactionInfo
  | DestinationInfo
  | RemoveSubscriptionInfo
  | KeepAliveInfo
  | ShutdownInfo
  | RemoveInfo
  | ControlCommand
  | FlushCommand
  | ConnectionError
  | ConsumerControl
  | ConnectionControl
  | ProducerAck
  | MessagePull
  | MessageDispatch
  | MessageAck
  | ReplayCommand
  | MessageDispatchNotification
  | BrokerSubscriptionInfo
  | OpenWireMessage
  | OpenWireResponse;

/** The types that a field may hold. */
export type DataStructure =
  | Command
  | OpenWireDestination
  | MessageId
  | TransactionId
  | RemovableId
  | BrokerId
  | DiscoveryEvent
  | JournalTopicAck
  | JournalQueueAck
  | JournalTrace
  | JournalTransaction
  | SubscriptionInfo
  | PartialCommand
  | LastPartialCommand
  | NetworkBridgeFilter;

export type OpenWireMessage =
  Message | BytesMessage | MapMessage | ObjectMessage | StreamMessage | TextMessage | BlobMessage;
export type OpenWireResponse = Response | ExceptionResponse | DataResponse | DataArrayResponse | IntegerResponse;
export type OpenWireDestination = Queue | Topic | TempQueue | TempTopic;
export type TransactionId = LocalTransactionId | XATransactionId;
export type RemovableId = ConnectionId | SessionId | ProducerId | ConsumerId;

export type ArrayOf<Item> = readonly (Item | null)[] | null;

/** A Java exception as inert data. `stack` and `cause` travel only where stack traces are agreed. */
export interface Throwable {
  readonly className: string | null;
  readonly message: string | null;
  readonly stack: readonly StackFrame[];
  readonly cause: Throwable | null;
}

export interface StackFrame {
  readonly className: string | null;
  readonly method: string | null;
  readonly file: string | null;
  readonly line: number;
}

export interface CommandFields {
  readonly commandId: number;
  readonly responseRequired: boolean;
}

export interface ResponseFields extends CommandFields {
  readonly correlationId: number;
}

export interface MessageFields extends CommandFields {
  readonly producerId: ProducerId | null;
  readonly destination: OpenWireDestination | null;
  readonly transactionId: TransactionId | null;
  readonly originalDestination: OpenWireDestination | null;
  readonly messageId: MessageId | null;
  readonly originalTransactionId: TransactionId | null;
  readonly groupId: string | null;
  readonly groupSequence: number;
  readonly correlationId: string | null;
  readonly persistent: boolean;
  readonly expiration: Long;
  readonly priority: number;
  readonly replyTo: OpenWireDestination | null;
  readonly timestamp: Long;
  readonly type: string | null;
  readonly content: Uint8Array | null;
  readonly properties: Uint8Array | null;
  readonly dataStructure: DataStructure | null;
  readonly targetConsumerId: ConsumerId | null;
  readonly compressed: boolean;
  readonly redeliveryCounter: number;
  readonly brokerPath: ArrayOf<BrokerId>;
  readonly arrival: Long;
  readonly userId: string | null;
  readonly receivedByBridge: boolean;
  readonly droppable: boolean;
  readonly cluster: ArrayOf<BrokerId>;
  readonly brokerInTime: Long;
  readonly brokerOutTime: Long;
  readonly groupFirstForConsumer: boolean;
}

export interface WireFormatInfo {
  readonly kind: 'WireFormatInfo';
  readonly magic: Buffer;
  readonly version: number;
  readonly properties: Buffer | null;
}

export interface BrokerInfo extends CommandFields {
  readonly kind: 'BrokerInfo';
  readonly brokerId: BrokerId | null;
  readonly brokerUrl: string | null;
  readonly peerBrokerInfos: ArrayOf<BrokerInfo>;
  readonly brokerName: string | null;
  readonly slaveBroker: boolean;
  readonly masterBroker: boolean;
  readonly faultTolerantConfiguration: boolean;
  readonly duplexConnection: boolean;
  readonly networkConnection: boolean;
  readonly connectionId: Long;
  readonly brokerUploadUrl: string | null;
  readonly networkProperties: string | null;
}

export interface ConnectionInfo extends CommandFields {
  readonly kind: 'ConnectionInfo';
  readonly connectionId: ConnectionId | null;
  readonly clientId: string | null;
  readonly password: string | null;
  readonly userName: string | null;
  readonly brokerPath: ArrayOf<BrokerId>;
  readonly brokerMasterConnector: boolean;
  readonly manageable: boolean;
  readonly clientMaster: boolean;
  readonly faultTolerant: boolean;
  readonly failoverReconnect: boolean;
  readonly clientIp: string | null;
}

export interface SessionInfo extends CommandFields {
  readonly kind: 'SessionInfo';
  readonly sessionId: SessionId | null;
}

export interface ConsumerInfo extends CommandFields {
  readonly kind: 'ConsumerInfo';
  readonly consumerId: ConsumerId | null;
  readonly browser: boolean;
  readonly destination: OpenWireDestination | null;
  readonly prefetchSize: number;
  readonly maximumPendingMessageLimit: number;
  readonly dispatchAsync: boolean;
  readonly selector: string | null;
  readonly clientId: string | null;
  readonly subscriptionName: string | null;
  readonly noLocal: boolean;
  readonly exclusive: boolean;
  readonly retroactive: boolean;
  readonly priority: number;
  readonly brokerPath: ArrayOf<BrokerId>;
  readonly additionalPredicate: NetworkBridgeFilter | null;
  readonly networkSubscription: boolean;
  readonly optimizedAcknowledge: boolean;
  readonly noRangeAcks: boolean;
  readonly networkConsumerPath: ArrayOf<ConsumerId>;
}

export interface ProducerInfo extends CommandFields {
  readonly kind: 'ProducerInfo';
  readonly producerId: ProducerId | null;
  readonly destination: OpenWireDestination | null;
  readonly brokerPath: ArrayOf<BrokerId>;
  readonly dispatchAsync: boolean;
  readonly windowSize: number;
}

export interface TransactionInfo extends CommandFields {
  readonly kind: 'TransactionInfo';
  readonly connectionId: ConnectionId | null;
  readonly transactionId: TransactionId | null;
  readonly type: number;
}

export interface DestinationInfo extends CommandFields {
  readonly kind: 'DestinationInfo';
  readonly connectionId: ConnectionId | null;
  readonly destination: OpenWireDestination | null;
  readonly operationType: number;
  readonly timeout: Long;
  readonly brokerPath: ArrayOf<BrokerId>;
}

export interface RemoveSubscriptionInfo extends CommandFields {
  readonly kind: 'RemoveSubscriptionInfo';
  readonly connectionId: ConnectionId | null;
  readonly subscriptionName: string | null;
  readonly clientId: string | null;
}

export interface KeepAliveInfo extends CommandFields {
  readonly kind: 'KeepAliveInfo';
}

export interface ShutdownInfo extends CommandFields {
  readonly kind: 'ShutdownInfo';
}

export interface RemoveInfo extends CommandFields {
  readonly kind: 'RemoveInfo';
  readonly objectId: RemovableId | null;
  readonly lastDeliveredSequenceId: Long;
}

export interface ControlCommand extends CommandFields {
  readonly kind: 'ControlCommand';
  readonly command: string | null;
}

export interface FlushCommand extends CommandFields {
  readonly kind: 'FlushCommand';
}

export interface ConnectionError extends CommandFields {
  readonly kind: 'ConnectionError';
  readonly exception: Throwable | null;
  readonly connectionId: ConnectionId | null;
}

export interface ConsumerControl extends CommandFields {
  readonly kind: 'ConsumerControl';
  readonly destination: OpenWireDestination | null;
  readonly close: boolean;
  readonly consumerId: ConsumerId | null;
  readonly prefetch: number;
  readonly flush: boolean;
  readonly start: boolean;
  readonly stop: boolean;
}

export interface ConnectionControl extends CommandFields {
  readonly kind: 'ConnectionControl';
  readonly close: boolean;
  readonly exit: boolean;
  readonly faultTolerant: boolean;
  readonly resume: boolean;
  readonly suspend: boolean;
  readonly connectedBrokers: string | null;
  readonly reconnectTo: string | null;
  readonly rebalanceConnection: boolean;
  readonly token: Buffer | null;
}

export interface ProducerAck extends CommandFields {
  readonly kind: 'ProducerAck';
  readonly producerId: ProducerId | null;
  readonly size: number;
}

export interface MessagePull extends CommandFields {
  readonly kind: 'MessagePull';
  readonly consumerId: ConsumerId | null;
  readonly destination: OpenWireDestination | null;
  readonly timeout: Long;
  readonly correlationId: string | null;
  readonly messageId: MessageId | null;
}

export interface MessageDispatch extends CommandFields {
  readonly kind: 'MessageDispatch';
  readonly consumerId: ConsumerId | null;
  readonly destination: OpenWireDestination | null;
  readonly message: OpenWireMessage | null;
  readonly redeliveryCounter: number;
}

export interface MessageAck extends CommandFields {
  readonly kind: 'MessageAck';
  readonly destination: OpenWireDestination | null;
  readonly transactionId: TransactionId | null;
  readonly consumerId: ConsumerId | null;
  readonly ackType: number;
  readonly firstMessageId: MessageId | null;
  readonly lastMessageId: MessageId | null;
  readonly messageCount: number;
  readonly poisonCause: Throwable | null;
}

export interface Message extends MessageFields {
  readonly kind: 'Message';
}

export interface BytesMessage extends MessageFields {
  readonly kind: 'BytesMessage';
}

export interface MapMessage extends MessageFields {
  readonly kind: 'MapMessage';
}

export interface ObjectMessage extends MessageFields {
  readonly kind: 'ObjectMessage';
}

export interface StreamMessage extends MessageFields {
  readonly kind: 'StreamMessage';
}

export interface TextMessage extends MessageFields {
  readonly kind: 'TextMessage';
}

export interface BlobMessage extends MessageFields {
  readonly kind: 'BlobMessage';
  readonly remoteBlobUrl: string | null;
  readonly mimeType: string | null;
  readonly deletedByBroker: boolean;
}

export interface Response extends ResponseFields {
  readonly kind: 'Response';
}

export interface ExceptionResponse extends ResponseFields {
  readonly kind: 'ExceptionResponse';
  readonly exception: Throwable | null;
}

export interface DataResponse extends ResponseFields {
  readonly kind: 'DataResponse';
  readonly data: DataStructure | null;
}

export interface DataArrayResponse extends ResponseFields {
  readonly kind: 'DataArrayResponse';
  readonly data: ArrayOf<DataStructure>;
}

export interface IntegerResponse extends ResponseFields {
  readonly kind: 'IntegerResponse';
  readonly result: number;
}

export interface DiscoveryEvent {
  readonly kind: 'DiscoveryEvent';
  readonly serviceName: string | null;
  readonly brokerName: string | null;
}

export interface JournalTopicAck {
  readonly kind: 'JournalTopicAck';
  readonly destination: OpenWireDestination | null;
  readonly messageId: MessageId | null;
  readonly messageSequenceId: Long;
  readonly subscriptionName: string | null;
  readonly clientId: string | null;
  readonly transactionId: TransactionId | null;
}

export interface JournalQueueAck {
  readonly kind: 'JournalQueueAck';
  readonly destination: OpenWireDestination | null;
  readonly messageAck: MessageAck | null;
}

export interface JournalTrace {
  readonly kind: 'JournalTrace';
  readonly message: string | null;
}

export interface JournalTransaction {
  readonly kind: 'JournalTransaction';
  readonly transactionId: TransactionId | null;
  readonly type: number;
  readonly wasPrepared: boolean;
}

export interface SubscriptionInfo {
  readonly kind: 'SubscriptionInfo';
  readonly clientId: string | null;
  readonly destination: OpenWireDestination | null;
  readonly selector: string | null;
  readonly subscriptionName: string | null;
  readonly subscribedDestination: OpenWireDestination | null;
  readonly noLocal: boolean;
}

export interface PartialCommand {
  readonly kind: 'PartialCommand';
  readonly commandId: number;
  readonly data: Buffer | null;
}

export interface LastPartialCommand {
  readonly kind: 'LastPartialCommand';
  readonly commandId: number;
  readonly data: Buffer | null;
}

export interface ReplayCommand extends CommandFields {
  readonly kind: 'ReplayCommand';
  readonly firstNakNumber: number;
  readonly lastNakNumber: number;
}

export interface MessageDispatchNotification extends CommandFields {
  readonly kind: 'MessageDispatchNotification';
  readonly consumerId: ConsumerId | null;
  readonly destination: OpenWireDestination | null;
  readonly deliverySequenceId: Long;
  readonly messageId: MessageId | null;
}

export interface NetworkBridgeFilter {
  readonly kind: 'NetworkBridgeFilter';
  readonly networkTtl: number;
  readonly networkBrokerId: BrokerId | null;
  readonly messageTtl: number;
  readonly consumerTtl: number;
}

export interface BrokerSubscriptionInfo extends CommandFields {
  readonly kind: 'BrokerSubscriptionInfo';
  readonly brokerId: BrokerId | null;
  readonly brokerName: string | null;
  readonly subscriptionInfos: ArrayOf<ConsumerInfo>;
}

// In destinations and ids, a null name, value or connection id is read as empty text.

export interface Queue {
  readonly kind: 'Queue';
  readonly name: string;
}

export interface Topic {
  readonly kind: 'Topic';
  readonly name: string;
}

export interface TempQueue {
  readonly kind: 'TempQueue';
  readonly name: string;
}

export interface TempTopic {
  readonly kind: 'TempTopic';
  readonly name: string;
}

export interface MessageId {
  readonly kind: 'MessageId';
  readonly textView: string | null;
  readonly producerId: ProducerId | null;
  readonly producerSequenceId: Long;
  readonly brokerSequenceId: Long;
}

export interface LocalTransactionId {
  readonly kind: 'LocalTransactionId';
  readonly value: Long;
  readonly connectionId: ConnectionId | null;
}

export interface XATransactionId {
  readonly kind: 'XATransactionId';
  readonly formatId: number;
  readonly globalTransactionId: Buffer | null;
  readonly branchQualifier: Buffer | null;
}

export interface ConnectionId {
  readonly kind: 'ConnectionId';
  readonly value: string;
}

export interface SessionId {
  readonly kind: 'SessionId';
  readonly connectionId: string;
  readonly value: Long;
}

export interface ConsumerId {
  readonly kind: 'ConsumerId';
  readonly connectionId: string;
  readonly sessionId: Long;
  readonly value: Long;
}

export interface ProducerId {
  readonly kind: 'ProducerId';
  readonly connectionId: string;
  readonly value: Long;
  readonly sessionId: Long;
}

export interface BrokerId {
  readonly kind: 'BrokerId';
  readonly value: string;
}
