import type { Destination } from '../../model/destination/destination.js';
import type { Message } from '../../model/message/message.js';
import type { Address } from '../system/address.js';

/** Mail from queues and topics to a consumer. The addresses only say where the messages come from. */
export interface DeliveryMail {
  /** `redeliveries` has a count for each message, less trailing zeros. `groupStarts` has indexes into `messages`. */
  deliver: {
    source: Address;
    messages: readonly Message[];
    redeliveries: readonly number[];
    groupStarts: readonly number[];
  };
  available: { source: Address };
  slowConsumer: { topic: Destination };
  browsed: { source: Address };
  published: { topic: Address; messages: readonly Message[] };
}
