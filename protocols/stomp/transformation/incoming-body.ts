import { MalformedError, quote } from '../../../model/errors.js';
import { readMap } from './read-map.js';
import { readStringObject } from './string-object.js';
import { MAX_TRANSFORMED_BYTES, type Transformation } from './transformation.js';

export interface TransformedBody {
  readonly bodyType: 'map' | 'object';
  readonly body: Buffer;
}

/** Applies a SEND's transformation to its body. If the result is null or an error, the body stays unchanged. */
export function transformIncoming(
  body: Buffer,
  { name, content, notation }: Transformation,
  hasContentLength: boolean,
): TransformedBody | { readonly error: string } | null {
  if (notation === null || content === 'byte') return null;
  // ActiveMQ transforms nothing that has a content-length. Many clients of JSON cannot leave that header out.
  if (hasContentLength && !(content === 'map' && notation === 'json')) return null;
  if (content !== 'map' && content !== 'object') return { error: `${quote(name)} is only for subscriptions` };
  try {
    if (body.length > MAX_TRANSFORMED_BYTES) {
      throw new MalformedError(`it is over the limit of ${MAX_TRANSFORMED_BYTES} bytes`);
    }
    // The decoder also drops a byte order mark.
    const text = new TextDecoder().decode(body);
    return { bodyType: content, body: content === 'map' ? readMap(text, notation) : readStringObject(text, notation) };
  } catch (error) {
    if (!(error instanceof MalformedError)) throw error;
    return { error: `The body cannot be read as jms-${content}-${notation}: ${error.message}` };
  }
}
