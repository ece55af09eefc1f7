import { MIN_REFERENCE_BYTES } from '../model/codec/byte-writer.js';
import type { Message } from '../model/message/message.js';

/** A body in the form that a protocol sends. */
export interface ConvertedBody {
  readonly bytes: Uint8Array;
}

/**
 * Lets a message's subscribers share one conversion of a large body. A result is kept only while a socket has yet to
 * write its bytes, and its memory is counted as that socket's output.
 */
export class ConversionCache<Result extends ConvertedBody> {
  private readonly bytesByMessage = new WeakMap<Message, { bytes: WeakRef<Uint8Array>; variant: number }>();
  private readonly results = new WeakMap<Uint8Array, Result>();

  /** `variant` stands for whatever else the result depends on. */
  get(message: Message, variant: number, convert: () => Result): Result {
    const known = this.bytesByMessage.get(message);
    const bytes = known?.variant === variant ? known.bytes.deref() : undefined;
    const cached = bytes && this.results.get(bytes);
    if (cached) return cached;
    const converted = convert();
    if (converted.bytes.length < MIN_REFERENCE_BYTES) return converted;
    // Each result needs its own view as a key, because two conversions may return the same unchanged body.
    const result = { ...converted, bytes: converted.bytes.subarray() };
    this.bytesByMessage.set(message, { bytes: new WeakRef(result.bytes), variant });
    this.results.set(result.bytes, result);
    return result;
  }
}
