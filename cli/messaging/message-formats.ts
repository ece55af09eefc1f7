// The formats in which `receive` writes a message.
import { isUtf8 } from 'node:buffer';
import type { ReadonlyMessage, Value } from '../../client/index.js';
import type { BodyView, PlainValue } from '../../model/admin/views.js';
import { printableLines } from '../display/text.js';

export function bodyOf(message: ReadonlyMessage): Buffer {
  switch (message.bodyType) {
    case 'map':
      return Buffer.from(JSON.stringify(plain(message.map())));
    case 'stream':
      return Buffer.from(JSON.stringify(plain(message.stream())));
    case 'blob':
      return Buffer.from(message.text());
    default:
      return message.bytes();
  }
}

/** Formats a body for a terminal. The message is about to be consumed, so the body is never truncated. */
export function printableBodyOf(message: ReadonlyMessage): string {
  const body = bodyOf(message);
  return isUtf8(body) ? printableLines(body.toString()) : `base64:${body.toString('base64')}`;
}

/** Uses the same field names as `browse --json`. */
export function jsonRecordOf(message: ReadonlyMessage): object {
  const { id, destination, persistent, priority, timestamp, groupSequence } = message;
  return {
    id,
    destination,
    persistent,
    priority,
    timestamp,
    expiresAt: message.expiration ?? null,
    redeliveries: message.deliveryCount - 1,
    correlationId: message.correlationId ?? null,
    type: message.type ?? null,
    replyTo: message.replyTo ?? null,
    groupId: message.groupId ?? null,
    groupSequence,
    userId: message.userId ?? null,
    originalDestination: message.originalDestination ?? null,
    properties: plain(new Map(Object.entries(message.properties))),
    body: bodyViewOf(message),
  };
}

function bodyViewOf(message: ReadonlyMessage): Pick<BodyView, 'type' | 'encoding' | 'content'> {
  const type = message.bodyType === 'empty' ? 'none' : message.bodyType;
  if (type === 'text' || type === 'blob') return { type, encoding: 'text', content: message.text() };
  if (type === 'map' || type === 'stream') return { type, encoding: 'json', content: bodyOf(message).toString() };
  return { type, encoding: 'base64', content: bodyOf(message).toString('base64') };
}

function plain(value: Value): PlainValue {
  if (typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value))) return String(value);
  if (value === null || typeof value !== 'object') return value;
  if (value instanceof Uint8Array) return Buffer.from(value).toString('base64');
  if ('length' in value) return value.map(plain);
  return Object.fromEntries(Array.from(value, ([name, item]) => [name, plain(item)]));
}
