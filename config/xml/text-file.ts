import { readFileSync, statSync } from 'node:fs';
import { decodeBuffer } from 'encoding-sniffer';

export const MAX_FILE_BYTES = 8 * 1024 ** 2;

/** What the decoder leaves in place of bytes that do not fit the encoding. In a comment it does no harm. */
export const REPLACEMENT_CHARACTER = '\uFFFD';
export const SAVE_AS_UTF8 = 'save the file as UTF-8';

/** Throws an Error that says why the file cannot be read. */
export function readBytes(file: string): Buffer {
  const stats = statSync(file);
  if (!stats.isFile()) throw new Error('it is not a file');
  if (stats.size > MAX_FILE_BYTES) throw new Error(`it is larger than the limit of ${MAX_FILE_BYTES} bytes`);
  return readFileSync(file);
}

/** A byte order mark or an XML declaration beats `encoding`. */
export function decodeText(bytes: Buffer, encoding = 'utf-8'): string {
  const text = decodeBuffer(bytes, { defaultEncoding: encoding });
  if (text.includes('\0')) {
    throw new Error(`it holds NUL bytes, as UTF-32 and UTF-16 with no byte order mark do, so ${SAVE_AS_UTF8}`);
  }
  return text;
}

export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split(/\r\n?|\n/).length;
}
