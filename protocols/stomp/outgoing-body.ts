import { inflateSync } from 'node:zlib';
import type { Envelope } from '../../model/envelope.js';
import { MalformedError, messageOf } from '../../model/errors.js';
import { asBuffer, javaTextToUtf8 } from '../../model/mutf8.js';
import { NUL } from './frame.js';

const NO_BYTES = Buffer.alloc(0);
const LENGTH_BYTES = 4;

export interface OutgoingBody {
  readonly bytes: Uint8Array;
  /** Whether it needs a `content-length`, which clients also take to mean bytes rather than text. */
  readonly isCounted: boolean;
  /** Header lines that say more about it. */
  readonly note: 'text' | { readonly error: string } | null;
}

/** A body that cannot be converted goes out as it arrived, with the reason, so that it is not lost. */
export function outgoingBodyOf(envelope: Envelope, maxInflatedBytes: number): OutgoingBody {
  try {
    return convert(envelope, maxInflatedBytes);
  } catch (error) {
    if (!(error instanceof MalformedError)) throw error;
    return { bytes: envelope.body ?? NO_BYTES, isCounted: true, note: { error: error.message } };
  }
}

function convert({ bodyType, body, compressed }: Envelope, limit: number): OutgoingBody {
  if (bodyType === 'bytes') {
    return {
      bytes: body !== null && compressed ? inflateBytes(body, limit) : (body ?? NO_BYTES),
      isCounted: true,
      note: null,
    };
  }
  if (body === null || (bodyType !== 'utf8' && bodyType !== 'text'))
    return { bytes: NO_BYTES, isCounted: false, note: null };
  const bytes = bodyType === 'utf8' ? body : javaTextToUtf8(compressed ? inflate(body, limit) : body);
  const holdsNul = asBuffer(bytes).includes(NUL);
  return { bytes, isCounted: holdsNul, note: holdsNul ? 'text' : null };
}

/** Java puts the real length in front, and compresses its whole buffer, which may be longer. */
function inflateBytes(body: Uint8Array, limit: number): Buffer {
  if (body.length < LENGTH_BYTES) throw new MalformedError('The compressed body is too short to hold its length');
  return inflate(body.subarray(LENGTH_BYTES), limit).subarray(0, asBuffer(body).readUInt32BE(0));
}

function inflate(compressed: Uint8Array, limit: number): Buffer {
  try {
    return inflateSync(compressed, { maxOutputLength: limit });
  } catch (error) {
    throw new MalformedError(`The compressed body cannot be inflated: ${messageOf(error)}`);
  }
}
