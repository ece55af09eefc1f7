import type { Envelope } from '../../model/envelope.js';
import { MalformedError } from '../../model/errors.js';
import { asBuffer, javaTextToUtf8 } from '../../model/mutf8.js';
import { inflate, inflateBytes } from '../../model/inflate.js';
import { advisoryJsonOf } from './advisory-json.js';
import { NUL, type Header } from './frame.js';
import { mapToJson } from './map-to-json.js';
import { ADVISORY_JSON, MAP_JSON, MAX_TRANSFORMED_BYTES, type Transformation } from './transformations.js';

const NO_BYTES = Buffer.alloc(0);
const IS_TEXT: Header = { name: 'amq-msg-type', value: 'text' };

export interface OutgoingBody {
  readonly bytes: Uint8Array;
  /** Whether it needs a `content-length`, which clients also take to mean bytes rather than text. */
  readonly isCounted: boolean;
  /** A header that says more about it. */
  readonly note: Header | null;
}

/** A body that cannot be converted goes out as it arrived, with the reason, so that it is not lost. */
export function outgoingBodyOf(envelope: Envelope, maxInflatedBytes: number): OutgoingBody {
  try {
    return convert(envelope, maxInflatedBytes);
  } catch (error) {
    if (!(error instanceof MalformedError)) throw error;
    return {
      bytes: envelope.body ?? NO_BYTES,
      isCounted: true,
      note: { name: 'transformation-error', value: error.message },
    };
  }
}

function convert({ bodyType, body, compressed, headers }: Envelope, limit: number): OutgoingBody {
  if (bodyType === 'map') return transformed(MAP_JSON, mapToJson(body && compressed ? inflate(body, limit) : body));
  if (bodyType === 'none' && headers.subject !== null) {
    return transformed(
      ADVISORY_JSON,
      advisoryJsonOf(headers.subject, (about) => textIn(about, limit)),
    );
  }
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
  return { bytes, isCounted: holdsNul, note: holdsNul ? IS_TEXT : null };
}

/** JSON never holds a NUL. */
function transformed(transformation: Transformation, json: string): OutgoingBody {
  return { bytes: Buffer.from(json), isCounted: false, note: { name: 'transformation', value: transformation } };
}

function textIn(envelope: Envelope, limit: number): string | null {
  if (envelope.body === null || (envelope.bodyType !== 'utf8' && envelope.bodyType !== 'text')) return null;
  const { bytes, note } = outgoingBodyOf(envelope, limit);
  const isReadable = note === null || note === IS_TEXT;
  return isReadable && bytes.length <= MAX_TRANSFORMED_BYTES ? asBuffer(bytes).toString() : null;
}
