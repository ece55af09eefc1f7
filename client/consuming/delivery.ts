import type {
  LocalTransactionId,
  MessageId,
  OpenWireDestination,
  OpenWireMessage,
} from '../../protocols/openwire/codec/commands.js';
import type { SendOptions } from '../api/options.js';
import type { MillraceError } from '../errors.js';
import { idTextOf } from '../messages/message-view.js';
import type { BrokerConnection } from '../wire/broker-connection.js';
import type { AckRange } from '../wire/commands.js';

export type SendReply = (destination: string, body: unknown, options: SendOptions) => Promise<unknown>;

/** The operations with which a message or a transaction settles a delivery at its receiver. */
interface DeliveryOwner {
  readonly connection: BrokerConnection;
  readonly sendReply: SendReply;
  consume(delivery: Delivery): Promise<void>;
  retry(delivery: Delivery, cause: unknown): Promise<void>;
  poison(delivery: Delivery, cause: unknown): Promise<void>;
  canSettle(delivery: Delivery): boolean;
  enlist(delivery: Delivery): void;
  commit(delivery: Delivery, transaction: LocalTransactionId): void;
  afterCommit(delivery: Delivery, failure: MillraceError | null): void;
  rollBack(delivery: Delivery, cause: unknown): void;
}

/**
 * A delivery is `waiting` for its turn or its redelivery delay, `held` by the application, `enlisted` or `committing`
 * in a transaction, and `over` once it is settled or left to the broker.
 */
type DeliveryState = 'waiting' | 'held' | 'enlisted' | 'committing' | 'over';

/** One message at one consumer, through all its redeliveries. */
export class Delivery {
  state: DeliveryState = 'waiting';
  /** Whether the delivery is in a lane of the prefetch buffer. The buffer skips entries without this flag. */
  isQueued = false;
  /** Whether the broker awaits this delivery's acknowledgement on the current link. */
  isOutstanding = true;
  /** How often the application has failed to process the message on this consumer. */
  failures = 0;

  constructor(
    readonly receiver: DeliveryOwner,
    /** The destination that dispatched the message, which may differ from the one it was sent to. */
    readonly destination: OpenWireDestination | null,
    public wire: OpenWireMessage,
    /** The position in dispatch order, on which acknowledgement ranges are based. */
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

/** Identifies a message across a failover. The id is not enough, as copies in other destinations share it. */
export function deliveryKeyOf(destination: OpenWireDestination | null, id: MessageId | null): string {
  return `${idTextOf(id)} ${destination?.kind} ${destination?.name}`;
}
