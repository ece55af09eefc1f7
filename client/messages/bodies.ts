// The `content` of each kind of OpenWire message.
import { types } from 'node:util';
import { deflateSync, inflateSync } from 'node:zlib';
import { asBuffer, mutf8Length, readMutf8, writeMutf8 } from '../../model/codec/mutf8.js';
import { messageOf } from '../../model/errors.js';
import { encodePrimitiveMap, encodePrimitiveStream } from '../../model/message/primitives.js';
import type { BlobMessage, OpenWireMessage } from '../../protocols/openwire/codec/commands.js';
import type { SendOptions } from '../api/options.js';
import { isRecord } from '../options/checks.js';
import { invalidMessage, primitiveMapOf, primitiveOf } from './values.js';

const COUNT_BYTES = 4;
const MAX_INFLATED_BYTES = 256 * 1024 * 1024;
const NOTHING = Buffer.alloc(0);

export interface Body {
  readonly kind: Exclude<OpenWireMessage, BlobMessage>['kind'];
  /** Always a copy, since the caller's memory may change before the message is sent or resent. */
  readonly content: Buffer | null;
}

export function bodyOf(value: unknown, type: SendOptions['bodyType']): Body {
  if (type !== undefined) return bodyOfType(value, type);
  if (typeof value === 'string') return { kind: 'TextMessage', content: textContentOf(value) };
  if (value === undefined) return { kind: 'Message', content: null };
  const bytes = copyOfBytes(value);
  if (bytes !== null) return { kind: 'BytesMessage', content: bytes };
  if (types.isMap(value)) return bodyOfType(value, 'map');
  return { kind: 'TextMessage', content: textContentOf(jsonOf(value)) };
}

function bodyOfType(value: unknown, type: 'map' | 'stream' | 'object'): Body {
  switch (type) {
    case 'map': {
      const entries = types.isMap(value) ? value : isRecord(value) && Object.entries(value);
      if (!entries) throw invalidMessage('The body of a map message must be a Map or a plain object');
      return { kind: 'MapMessage', content: encodePrimitiveMap(primitiveMapOf(entries)) };
    }
    case 'stream': {
      if (!Array.isArray(value)) throw invalidMessage('The body of a stream message must be an array');
      const items = Array.from(value, (item, index) => primitiveOf(item, `item ${index}`));
      return { kind: 'StreamMessage', content: encodePrimitiveStream(items) };
    }
    case 'object': {
      const content = copyOfBytes(value);
      if (content === null) throw invalidMessage('The body of an object message must be the bytes that Java wrote');
      return { kind: 'ObjectMessage', content };
    }
  }
}

function copyOfBytes(value: unknown): Buffer | null {
  if (value instanceof Uint8Array) return Buffer.from(value);
  if (ArrayBuffer.isView(value)) return Buffer.from(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
  return types.isAnyArrayBuffer(value) ? Buffer.from(new Uint8Array(value)) : null;
}

function jsonOf(value: unknown): string {
  let json: string | undefined;
  try {
    json = JSON.stringify(value);
  } catch (error) {
    throw invalidMessage(`The body cannot be written as JSON: ${messageOf(error)}`, error);
  }
  if (json === undefined) throw invalidMessage(`The body cannot be written as JSON: it is a ${typeof value}`);
  return json;
}

function textContentOf(text: string): Buffer {
  const isAscii = Buffer.byteLength(text) === text.length && !text.includes('\0');
  const length = isAscii ? text.length : mutf8Length(text);
  const content = Buffer.allocUnsafe(COUNT_BYTES + length);
  content.writeInt32BE(length, 0);
  if (isAscii) content.write(text, COUNT_BYTES, 'latin1');
  else writeMutf8(text, content, COUNT_BYTES);
  return content;
}

export function textOf(content: Buffer): string {
  if (content.length === 0) return '';
  // A negative count is how Java writes null.
  const end = COUNT_BYTES + Math.max(0, content.readInt32BE(0));
  if (end > content.length) throw new RangeError('The text is cut short');
  return readMutf8(content, COUNT_BYTES, end);
}

/** Compression is synchronous so that messages keep their order. Only a BytesMessage has a length prefix. */
export function compress({ kind, content }: Body): Body {
  if (content === null) return { kind, content };
  if (kind !== 'BytesMessage') return { kind, content: deflateSync(content) };
  const length = Buffer.allocUnsafe(COUNT_BYTES);
  length.writeInt32BE(content.length);
  return { kind, content: Buffer.concat([length, deflateSync(content)]) };
}

export function contentOf({ kind, content, compressed }: OpenWireMessage): Buffer {
  if (content === null || content.length === 0) return NOTHING;
  const bytes = asBuffer(content);
  if (!compressed) return bytes;
  const limit = { maxOutputLength: MAX_INFLATED_BYTES };
  if (kind !== 'BytesMessage') return inflateSync(bytes, limit);
  // Java compresses its whole buffer, which may be longer than the body.
  return inflateSync(bytes.subarray(COUNT_BYTES), limit).subarray(0, bytes.readInt32BE(0));
}
