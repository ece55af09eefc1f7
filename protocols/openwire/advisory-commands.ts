import { kindOf, nameOf, type Destination } from '../../model/destination/destination.js';
import type {
  ConsumerPayload,
  MessagePayload,
  RemovalPayload,
  AdvisoryPayload,
} from '../../model/message/advisory-payload.js';
import type { Command, ConsumerId, ConsumerInfo, OpenWireDestination, RemovableId } from './codec/commands.js';
import { MAX_STRING_BYTES } from './codec/limits.js';
import { wireDestinationOf, wireProducerIdOf } from './names.js';

export const ADD_DESTINATION = 0;
export const REMOVE_DESTINATION = 1;

const UNANSWERED = { commandId: 0, responseRequired: false } as const;

/** The command that an advisory carries as its data structure. */
export function advisoryCommandOf(subject: Exclude<AdvisoryPayload, MessagePayload>): Command {
  switch (subject.about) {
    case 'destination':
      return {
        kind: 'DestinationInfo',
        ...UNANSWERED,
        connectionId: { kind: 'ConnectionId', value: subject.connectionId },
        destination: wireDestinationOf(subject.destination),
        operationType: subject.change === 'added' ? ADD_DESTINATION : REMOVE_DESTINATION,
        timeout: 0,
        brokerPath: null,
      };
    case 'connection':
      return {
        kind: 'ConnectionInfo',
        ...UNANSWERED,
        connectionId: { kind: 'ConnectionId', value: subject.id },
        clientId: fitted(subject.clientId),
        password: '',
        userName: subject.userName && fitted(subject.userName),
        brokerPath: null,
        brokerMasterConnector: false,
        manageable: false,
        clientMaster: true,
        faultTolerant: false,
        failoverReconnect: false,
        clientIp: `tcp://${subject.peer}`,
      };
    case 'consumer':
      return consumerInfoOf(subject);
    case 'producer':
      return {
        kind: 'ProducerInfo',
        ...UNANSWERED,
        producerId: wireProducerIdOf(subject.id),
        destination: compositeOf(subject.destinations),
        brokerPath: null,
        dispatchAsync: false,
        windowSize: subject.windowSize,
      };
    case 'removal':
      return { kind: 'RemoveInfo', ...UNANSWERED, objectId: removedIdOf(subject), lastDeliveredSequenceId: 0 };
  }
}

function consumerInfoOf(subject: ConsumerPayload): ConsumerInfo {
  return {
    kind: 'ConsumerInfo',
    ...UNANSWERED,
    consumerId: consumerIdOf(subject.id),
    browser: subject.browser,
    destination: compositeOf(subject.destinations),
    prefetchSize: subject.prefetch,
    maximumPendingMessageLimit: subject.maximumPendingMessageLimit,
    dispatchAsync: true,
    selector: subject.selector && fitted(subject.selector),
    clientId: fitted(subject.clientId),
    subscriptionName: subject.durableName && fitted(subject.durableName),
    noLocal: subject.noLocal,
    exclusive: subject.exclusive,
    retroactive: subject.retroactive,
    priority: subject.priority,
    brokerPath: null,
    additionalPredicate: null,
    networkSubscription: false,
    optimizedAcknowledge: false,
    noRangeAcks: false,
    networkConsumerPath: null,
  };
}

function removedIdOf({ of, id }: RemovalPayload): RemovableId {
  if (of === 'connection') return { kind: 'ConnectionId', value: id };
  return of === 'consumer' ? consumerIdOf(id) : wireProducerIdOf(id);
}

function consumerIdOf(text: string): ConsumerId {
  return { ...wireProducerIdOf(text), kind: 'ConsumerId' };
}

function compositeOf(parts: readonly Destination[]): OpenWireDestination | null {
  const [first] = parts;
  if (first === undefined) return null;
  const names = parts.map((part) => (kindOf(part) === kindOf(first) ? nameOf(part) : part));
  return wireDestinationOf(`${kindOf(first)}://${fitted(names.join(','))}`);
}

/** Other protocols allow longer text than OpenWire can carry, and a character takes up to three bytes. */
function fitted(text: string): string {
  return text.slice(0, MAX_STRING_BYTES / 3);
}
