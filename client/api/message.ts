import type { SendOptions } from './options.js';

/** `empty` is Java's plain Message. Of an `object` or a `blob`, only what Java put on the wire is to be had. */
export type BodyType = 'text' | 'bytes' | 'map' | 'stream' | 'object' | 'blob' | 'empty';

/** A value with its exact Java type. */
export type TypedValue =
  | { readonly type: 'byte' | 'short' | 'int' | 'float' | 'double'; readonly value: number }
  | { readonly type: 'long'; readonly value: number | bigint }
  | { readonly type: 'char'; readonly value: string };

/** What a property, an entry of a map or an item of a stream is read as. A long is a bigint only beyond 2^53. */
export type Value =
  null | boolean | number | bigint | string | Uint8Array | readonly Value[] | ReadonlyMap<string, Value>;

/** What may be sent as one. A number becomes an int, a long or a double, the first that holds it; a bigint a long. */
export type PropertyValue = Value | TypedValue | readonly PropertyValue[] | ReadonlyMap<string, PropertyValue>;

/** A message to look at. Its body is decoded each time it is asked for. Times are milliseconds since 1970. */
export interface ReadonlyMessage {
  readonly id: string;
  /** Where it was sent, such as `queue://orders`. */
  readonly destination: string;
  /** Where it was before the broker moved it, as to a dead letter queue. */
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
  /** Its group is new to this consumer. */
  readonly firstInGroup: boolean;
  /** The sender's user name, if the broker fills it in. */
  readonly userId: string | undefined;
  /** 1 the first time. */
  readonly deliveryCount: number;
  readonly redelivered: boolean;
  readonly properties: Readonly<Record<string, Value>>;
  /** The same in the form that keeps each Java type when it is sent on. */
  readonly typedProperties: Readonly<Record<string, PropertyValue>>;
  readonly bodyType: BodyType;

  /** A text, bytes read as UTF-8, or a blob's URL. */
  text(): string;
  /** The text, parsed. Nothing checks that it is a `Shape`. */
  json<Shape = unknown>(): Shape;
  /** A copy of the bytes, a text as UTF-8, or an object as Java serialized it. */
  bytes(): Buffer;
  map(): Map<string, Value>;
  stream(): Value[];
}

/** A message that comes back unless it is acknowledged. Of `ack`, `nack` and `deadLetter`, the first call counts. */
export interface Message extends ReadonlyMessage {
  /**
   * Consumes this message and no other. It resolves without waiting for the broker, so the message may still come back
   * after a crash, until `flush()` has resolved with no failover in between. With `sendAcksAsync: false` it waits.
   */
  ack(): Promise<void>;
  /** Has it delivered again as the redelivery policy says, or dead-lettered once that is used up. */
  nack(cause?: unknown): Promise<void>;
  /** Gives it up at once. The broker keeps the text of `cause` in the property `dlqDeliveryFailureCause`. */
  deadLetter(cause?: unknown): Promise<void>;
  /** Sends to `replyTo`, with the correlation id that the asker expects. If the asker has gone, the reply is dropped. */
  reply(body: unknown, options?: SendOptions): Promise<void>;
}
