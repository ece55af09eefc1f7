import { asBuffer, mutf8Length, readMutf8, writeMutf8 } from '../../../model/codec/mutf8.js';
import { MalformedError } from '../../../model/errors.js';
import { elementsIn, parseJsonObject, writeJson } from './json.js';
import { MAX_TRANSFORMED_BYTES, type Notation } from './transformation.js';
import { parseXml, writeXml } from './xml.js';

// An object message holds a serialized Java object. A String is the one kind that means something without its class.

/** The stream's magic number and version, the type's tag, and the bytes of the length. */
const SHORT = { prefix: Buffer.from('aced000574', 'hex'), lengthBytes: 2 };
const LONG = { prefix: Buffer.from('aced00057c00000000', 'hex'), lengthBytes: 4 };

/** The body of an object message, from `<string>text</string>` or `{"string":"text"}`. Throws MalformedError. */
export function readStringObject(text: string, notation: Notation): Buffer {
  const [root, ...others] = notation === 'xml' ? [parseXml(text)] : elementsIn(parseJsonObject(text));
  if (root?.name !== 'string' || typeof root.content !== 'string' || others.length > 0) {
    throw new MalformedError('an object other than a string needs its Java class');
  }
  const length = mutf8Length(root.content);
  const { prefix, lengthBytes } = length <= 0xffff ? SHORT : LONG;
  const body = Buffer.concat([prefix], prefix.length + lengthBytes + length);
  writeMutf8(root.content, body, body.writeUIntBE(length, prefix.length, lengthBytes));
  return body;
}

/** Null for any other object, and for a string that is too long. Throws MalformedError. */
export function writeStringObject(body: Uint8Array, notation: Notation): string | null {
  const bytes = asBuffer(body);
  const form = [SHORT, LONG].find(({ prefix }) => prefix.equals(bytes.subarray(0, prefix.length)));
  if (form === undefined || bytes.length > MAX_TRANSFORMED_BYTES) return null;
  const start = form.prefix.length + form.lengthBytes;
  if (bytes.length < start) return null;
  // More may follow: ActiveMQ's client ends the stream with a reset.
  const end = start + bytes.readUIntBE(form.prefix.length, form.lengthBytes);
  if (end > bytes.length) return null;
  const root = { name: 'string', content: readMutf8(bytes, start, end) };
  return notation === 'json' ? writeJson(root) : writeXml(root);
}
