import { inflateSync } from 'node:zlib';
import { asBuffer } from '../codec/mutf8.js';
import { MalformedError, messageOf } from '../errors.js';

// Inflates bodies that the Java client has compressed. Both functions throw MalformedError.

const LENGTH_BYTES = 4;

/** Java puts the real length in front, and compresses its whole buffer, which may be longer. */
export function inflateBytes(body: Uint8Array, limit: number): Buffer {
  if (body.length < LENGTH_BYTES) throw new MalformedError('The compressed body is too short to hold its length');
  return inflate(body.subarray(LENGTH_BYTES), limit).subarray(0, asBuffer(body).readUInt32BE(0));
}

export function inflate(compressed: Uint8Array, limit: number): Buffer {
  try {
    return inflateSync(compressed, { maxOutputLength: limit });
  } catch (error) {
    throw new MalformedError(`The compressed body cannot be inflated: ${messageOf(error)}`);
  }
}
