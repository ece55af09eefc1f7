import type { Destination } from '../../model/destination/destination.js';
import { DEFAULT_PRIORITY, NO_HEADERS, type Envelope } from '../../model/message/envelope.js';
import { Message } from '../../model/message/message.js';
import { encodePrimitiveMap, type Primitive } from '../../model/message/primitives.js';
import type { Context } from '../system/context.js';

export type PrimitiveFields = Readonly<Record<string, Primitive>>;

/** Builds a message from the broker itself. It is empty and non-persistent, unless `changes` say otherwise. */
export function internalMessage(context: Context, destination: Destination, changes: Partial<Envelope>): Message {
  const now = context.now();
  return Message.of({
    destination,
    ...context.newMessageId(),
    persistent: false,
    priority: DEFAULT_PRIORITY,
    timestamp: now,
    expiration: 0,
    brokerInTime: now,
    properties: null,
    bodyType: 'none',
    compressed: false,
    body: null,
    headers: NO_HEADERS,
    ...changes,
  });
}

export function encodeFields(fields: PrimitiveFields): Buffer {
  return encodePrimitiveMap(new Map(Object.entries(fields)));
}

export function text(value: string): Primitive {
  return { type: 'string', value };
}

export function int(value: number): Primitive {
  return { type: 'int', value: Math.min(Math.floor(value), 2 ** 31 - 1) };
}

/** Infinity, which stands for no limit, becomes the largest exact number. */
export function long(value: number): Primitive {
  return { type: 'long', value: BigInt(Math.min(Math.floor(value), Number.MAX_SAFE_INTEGER)) };
}
