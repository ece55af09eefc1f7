// The types that ordinary clients never send: those of discovery, old stores, UDP and networks of brokers.
import type {
  BrokerSubscriptionInfo,
  DiscoveryEvent,
  JournalQueueAck,
  JournalTopicAck,
  JournalTrace,
  JournalTransaction,
  LastPartialCommand,
  MessageDispatchNotification,
  NetworkBridgeFilter,
  PartialCommand,
  ReplayCommand,
  SubscriptionInfo,
} from '../commands.js';
import {
  BROKER_ID,
  CONSUMER_ID,
  CONSUMER_INFO,
  DESTINATION,
  MESSAGE_ACK,
  MESSAGE_ID,
  TRANSACTION_ID,
  type FieldCodec,
} from '../fields.js';

export function discoveryEvent(io: FieldCodec, it?: DiscoveryEvent): DiscoveryEvent {
  return {
    kind: 'DiscoveryEvent',
    serviceName: io.string(it?.serviceName),
    brokerName: io.string(it?.brokerName),
  };
}

export function journalTopicAck(io: FieldCodec, it?: JournalTopicAck): JournalTopicAck {
  return {
    kind: 'JournalTopicAck',
    destination: io.object(DESTINATION, it?.destination),
    messageId: io.object(MESSAGE_ID, it?.messageId),
    messageSequenceId: io.long(it?.messageSequenceId),
    subscriptionName: io.string(it?.subscriptionName),
    clientId: io.string(it?.clientId),
    transactionId: io.object(TRANSACTION_ID, it?.transactionId),
  };
}

export function journalQueueAck(io: FieldCodec, it?: JournalQueueAck): JournalQueueAck {
  return {
    kind: 'JournalQueueAck',
    destination: io.object(DESTINATION, it?.destination),
    messageAck: io.object(MESSAGE_ACK, it?.messageAck),
  };
}

export function journalTrace(io: FieldCodec, it?: JournalTrace): JournalTrace {
  return {
    kind: 'JournalTrace',
    message: io.string(it?.message),
  };
}

export function journalTransaction(io: FieldCodec, it?: JournalTransaction): JournalTransaction {
  return {
    kind: 'JournalTransaction',
    transactionId: io.object(TRANSACTION_ID, it?.transactionId),
    type: io.byte(it?.type),
    wasPrepared: io.bool(it?.wasPrepared),
  };
}

export function subscriptionInfo(io: FieldCodec, it?: SubscriptionInfo): SubscriptionInfo {
  return {
    kind: 'SubscriptionInfo',
    clientId: io.string(it?.clientId),
    destination: io.cached(DESTINATION, it?.destination),
    selector: io.string(it?.selector),
    subscriptionName: io.string(it?.subscriptionName),
    subscribedDestination: io.version >= 3 ? io.object(DESTINATION, it?.subscribedDestination) : null,
    noLocal: io.version >= 11 && io.bool(it?.noLocal),
  };
}

export function partialCommand(io: FieldCodec, it?: PartialCommand): PartialCommand {
  return {
    kind: 'PartialCommand',
    commandId: io.int(it?.commandId),
    data: io.bytes(it?.data),
  };
}

export function lastPartialCommand(io: FieldCodec, it?: LastPartialCommand): LastPartialCommand {
  return {
    kind: 'LastPartialCommand',
    commandId: io.int(it?.commandId),
    data: io.bytes(it?.data),
  };
}

export function replayCommand(io: FieldCodec, it?: ReplayCommand): ReplayCommand {
  return {
    kind: 'ReplayCommand',
    commandId: io.int(it?.commandId),
    responseRequired: io.bool(it?.responseRequired),
    firstNakNumber: io.int(it?.firstNakNumber),
    lastNakNumber: io.int(it?.lastNakNumber),
  };
}

export function messageDispatchNotification(
  io: FieldCodec,
  it?: MessageDispatchNotification,
): MessageDispatchNotification {
  return {
    kind: 'MessageDispatchNotification',
    commandId: io.int(it?.commandId),
    responseRequired: io.bool(it?.responseRequired),
    consumerId: io.cached(CONSUMER_ID, it?.consumerId),
    destination: io.cached(DESTINATION, it?.destination),
    deliverySequenceId: io.long(it?.deliverySequenceId),
    messageId: io.object(MESSAGE_ID, it?.messageId),
  };
}

export function networkBridgeFilter(io: FieldCodec, it?: NetworkBridgeFilter): NetworkBridgeFilter {
  return {
    kind: 'NetworkBridgeFilter',
    networkTtl: io.version <= 9 ? io.int(it?.networkTtl) : 0,
    networkBrokerId: io.cached(BROKER_ID, it?.networkBrokerId),
    messageTtl: io.version >= 10 ? io.int(it?.messageTtl) : 0,
    consumerTtl: io.version >= 10 ? io.int(it?.consumerTtl) : 0,
  };
}

export function brokerSubscriptionInfo(io: FieldCodec, it?: BrokerSubscriptionInfo): BrokerSubscriptionInfo {
  return {
    kind: 'BrokerSubscriptionInfo',
    commandId: io.int(it?.commandId),
    responseRequired: io.bool(it?.responseRequired),
    brokerId: io.object(BROKER_ID, it?.brokerId),
    brokerName: io.string(it?.brokerName),
    subscriptionInfos: io.array(CONSUMER_INFO, it?.subscriptionInfos),
  };
}
