import type { MessageId, OpenWireDestination, OpenWireMessage } from '../../protocols/openwire/codec/commands.js';
import { idTextOf } from '../messages/message-view.js';
import type { AckRange } from '../wire/commands.js';
import type { Receiver } from './receiver.js';

/**
 * `waiting`: for its turn, or for its redelivery delay. `held`: by the application. `enlisted` and `committing`: in a
 * transaction. `over`: settled, or left to the broker.
 */
export type DeliveryState = 'waiting' | 'held' | 'enlisted' | 'committing' | 'over';

/** One message at one consumer, through all its redeliveries. */
export class Delivery {
  state: DeliveryState = 'waiting';
  /** It has a place in the inbox. That of an entry without this flag is void. */
  isQueued = false;
  /** The broker holds it for this consumer on the present link. */
  isOutstanding = true;
  /** How often the application has failed with it here. */
  failures = 0;

  constructor(
    readonly receiver: Receiver,
    /** Where the broker took it from, which need not be where it was sent. */
    readonly destination: OpenWireDestination | null,
    public wire: OpenWireMessage,
    /** Its place in the order of dispatch, which is what ranges of acknowledgements go by. */
    public ordinal: number,
    public redeliveries: number,
  ) {}

  get key(): string {
    return deliveryKeyOf(this.destination, this.wire.messageId);
  }

  get range(): AckRange {
    const { messageId } = this.wire;
    return { destination: this.destination, first: messageId, last: messageId, count: 1 };
  }
}

/** Knows a message again after a failover. Its copies in other destinations have the same id. */
export function deliveryKeyOf(destination: OpenWireDestination | null, id: MessageId | null): string {
  return `${idTextOf(id)} ${destination?.kind} ${destination?.name}`;
}
