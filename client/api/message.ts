import type { SendOptions } from './options.js';
import type { PropertyValue, Value } from './values.js';

/** `empty` is Java's plain Message. An `object` or a `blob` is available only in the form that Java sent. */
export type BodyType = 'text' | 'bytes' | 'map' | 'stream' | 'object' | 'blob' | 'empty';

/** A received message. Its body is decoded on each access. Times are milliseconds since 1970. */
export interface ReadonlyMessage {
  readonly id: string;
  /** The destination that the message was sent to, such as `queue://orders`. */
  readonly destination: string;
  /** The destination before the broker moved the message, for example to a dead letter queue. */
  readonly originalDestination: string | undefined;
  readonly persistent: boolean;
  readonly priority: number;
  readonly timestamp: number;
  readonly expiration: number | undefined;
  readonly correlationId: string | undefined;
  readonly replyTo: string | undefined;
  readonly type: string | undefined;
  readonly groupId: string | undefined;
  readonly groupSequence: number;
  /** True for the first message of a group that this consumer receives. */
  readonly firstInGroup: boolean;
  /** The sender's user name, if the broker fills it in. */
  readonly userId: string | undefined;
  /** The number of this delivery, starting at 1. */
  readonly deliveryCount: number;
  readonly redelivered: boolean;
  readonly properties: Readonly<Record<string, Value>>;
  /** The properties with their Java types, so that forwarding them keeps each type. */
  readonly typedProperties: Readonly<Record<string, PropertyValue>>;
  readonly bodyType: BodyType;

  /** A text, bytes read as UTF-8, or a blob's URL. */
  text(): string;
  /** Parses the text as JSON. The result is not checked against `Shape`. */
  json<Shape = unknown>(): Shape;
  /** A copy of the bytes, a text as UTF-8, or an object as Java serialized it. */
  bytes(): Buffer;
  map(): Map<string, Value>;
  stream(): Value[];
}

/** A message that is redelivered unless acknowledged. Only the first `ack`, `nack` or `deadLetter` counts. */
export interface Message extends ReadonlyMessage {
  /**
   * Consumes this message and no other. It resolves without waiting for the broker, so the message may still come back
   * after a crash, until `flush()` has resolved with no failover in between. With `sendAcksAsync: false` it waits.
   */
  ack(): Promise<void>;
  /** Redelivers the message as the redelivery policy says, or dead-letters it when no redeliveries are left. */
  nack(cause?: unknown): Promise<void>;
  /** Dead-letters the message at once. The broker keeps `cause` as text in the property `dlqDeliveryFailureCause`. */
  deadLetter(cause?: unknown): Promise<void>;
  /** Sends to `replyTo` with the request's correlation id. The reply is dropped if the requestor has gone. */
  reply(body: unknown, options?: SendOptions): Promise<void>;
}
