// Java's modified UTF-8 encodes UTF-16 code units one at a time, and NUL as two bytes. Node has no codec for it.
import { constants, isAscii, isUtf8 } from 'node:buffer';
import { MalformedError } from '../errors.js';

const COUNT_BYTES = 4;
const FOUR_BYTE_LEADS = [0xf0, 0xf1, 0xf2, 0xf3, 0xf4];

/** Up to this length a loop costs less than a call into Node. */
const SHORT_BYTES = 128;

/** The length of `text` in modified UTF-8. */
export function mutf8Length(text: string): number {
  let length = text.length;
  for (let index = 0; index < text.length; index++) {
    const unit = text.charCodeAt(index);
    if (unit >= 0x800) length += 2;
    else if (unit >= 0x80 || unit === 0) length += 1;
  }
  return length;
}

/** Returns the offset after the last byte written. The caller makes room: at most three bytes for each character. */
export function writeMutf8(text: string, target: Uint8Array, offset: number): number {
  let at = offset;
  for (let index = 0; index < text.length; index++) {
    const unit = text.charCodeAt(index);
    if (unit < 0x80 && unit !== 0) {
      target[at++] = unit;
    } else if (unit < 0x800) {
      target[at++] = 0xc0 | (unit >> 6);
      target[at++] = 0x80 | (unit & 0x3f);
    } else {
      target[at++] = 0xe0 | (unit >> 12);
      target[at++] = 0x80 | ((unit >> 6) & 0x3f);
      target[at++] = 0x80 | (unit & 0x3f);
    }
  }
  return at;
}

/** Accepts what Java accepts: overlong forms and a plain NUL, but not the four-byte forms of real UTF-8. */
export function readMutf8(source: Buffer, start: number, end: number): string {
  if (end - start > constants.MAX_STRING_LENGTH) {
    throw new MalformedError(`A text of ${end - start} bytes is over the limit of ${constants.MAX_STRING_LENGTH}`);
  }
  return isAsciiRange(source, start, end) ? source.toString('latin1', start, end) : decodeUnits(source, start, end);
}

/** The content of a TextMessage that holds this text. Bytes that are not UTF-8 become U+FFFD. */
export function utf8ToJavaText(utf8: Uint8Array): Buffer {
  if (isSameInBothForms(utf8)) {
    const content = allocateJavaText(utf8.length);
    content.set(utf8, COUNT_BYTES);
    return content;
  }
  const text = asBuffer(utf8).toString('utf8');
  const content = allocateJavaText(mutf8Length(text));
  writeMutf8(text, content, COUNT_BYTES);
  return content;
}

/** The text in the content of a TextMessage, which the result may be a view of. A lone surrogate becomes U+FFFD. */
export function javaTextToUtf8(content: Uint8Array): Uint8Array {
  const source = asBuffer(content);
  if (source.length < COUNT_BYTES) {
    throw new MalformedError(`A text body of ${source.length} bytes is too short to hold its byte count`);
  }
  // A negative count is how Java writes null.
  const count = Math.max(0, source.readInt32BE(0));
  const encoded = source.subarray(COUNT_BYTES, COUNT_BYTES + count);
  if (encoded.length < count) {
    throw new MalformedError(`A text body declares ${count} bytes but has only ${encoded.length}`);
  }
  return isSameInBothForms(encoded) ? encoded : Buffer.from(readMutf8(encoded, 0, count));
}

/** The same memory, with the methods of a Buffer. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

function allocateJavaText(count: number): Buffer {
  const content = Buffer.allocUnsafe(COUNT_BYTES + count);
  content.writeInt32BE(count, 0);
  return content;
}

/** The two forms differ only in NUL and in characters beyond U+FFFF. */
export function isSameInBothForms(bytes: Uint8Array): boolean {
  if (bytes.includes(0)) return false;
  return isAscii(bytes) || (isUtf8(bytes) && !FOUR_BYTE_LEADS.some((lead) => bytes.includes(lead)));
}

function isAsciiRange(source: Buffer, start: number, end: number): boolean {
  if (end - start > SHORT_BYTES) return isAscii(source.subarray(start, end));
  let bits = 0;
  for (let at = start; at < end; at++) bits |= source[at] ?? 0;
  return bits < 0x80;
}

function decodeUnits(source: Buffer, start: number, end: number): string {
  const utf16 = Buffer.allocUnsafe((end - start) * 2);
  let written = 0;
  for (let at = start; at < end;) {
    const lead = source[at] ?? 0;
    const width = widthOf(lead);
    if (width === 0 || at + width > end) throw invalidAt(at - start);
    let unit = width === 1 ? lead : lead & (0x7f >> width);
    for (let index = 1; index < width; index++) {
      const next = source[at + index] ?? 0;
      if ((next & 0xc0) !== 0x80) throw invalidAt(at - start);
      unit = (unit << 6) | (next & 0x3f);
    }
    utf16[written++] = unit;
    utf16[written++] = unit >> 8;
    at += width;
  }
  return utf16.toString('utf16le', 0, written);
}

/** How many bytes the character that starts with this byte takes; 0 if none does. */
function widthOf(lead: number): number {
  if (lead < 0x80) return 1;
  if ((lead & 0xe0) === 0xc0) return 2;
  return (lead & 0xf0) === 0xe0 ? 3 : 0;
}

function invalidAt(offset: number): MalformedError {
  return new MalformedError(`A text is not valid modified UTF-8 at its byte ${offset}`);
}
