import { addAbortSignal } from 'node:stream';
import { TextDecoder } from 'node:util';
import { getEncoding } from 'encoding-sniffer';
import { CommandError } from '../command.js';

const MAX_BODY_MIB = 256;
const NEWLINE = 0x0a;
const CARRIAGE_RETURN = 0x0d;
const BOM = Buffer.from('\uFEFF');
const UTF16_BOM_BYTES = 2;

/** Yields standard input as one body or, with `lines`, as a body for each non-empty line. */
export async function* bodiesOfInput(
  { lines, bytes }: { readonly lines?: boolean; readonly bytes?: boolean },
  signal: AbortSignal,
): AsyncGenerator<Buffer, void, void> {
  const input = addAbortSignal(signal, process.stdin);
  if (!lines) return yield* piecesOf(input, false);
  let number = 0;
  for await (const piece of piecesOf(withoutUtf16(input), true)) {
    number++;
    // Concatenated files have a byte order mark at the start of each.
    const start = piece.subarray(0, BOM.length).equals(BOM) ? BOM.length : 0;
    let line = piece.subarray(start, piece.at(-1) === CARRIAGE_RETURN ? -1 : undefined);
    if (!bytes && line.includes(0)) {
      throw new CommandError(
        `Line ${number} holds NUL bytes, as UTF-32 and UTF-16 with no byte order mark do. ` +
          'Save the file as UTF-8, or add --bytes to send it as it is.',
      );
    }
    // A lone carriage return also ends a line of text.
    for (let end; !bytes && (end = line.indexOf(CARRIAGE_RETURN)) !== -1; line = line.subarray(end + 1)) {
      if (end > 0) yield line.subarray(0, end);
    }
    if (line.length > 0) yield line;
  }
}

/** Returns the UTF-16 encoding that a byte order mark announces, or null. */
export function utf16Of(start: Buffer): string | null {
  const encoding = getEncoding(start, { maxBytes: UTF16_BOM_BYTES });
  return encoding.startsWith('UTF-16') ? encoding : null;
}

/** Turns UTF-16 into UTF-8. Anything else passes unchanged, so that a line which is not text keeps its bytes. */
async function* withoutUtf16(input: AsyncIterable<Buffer>): AsyncGenerator<Buffer, void, void> {
  let start: Buffer | null = Buffer.alloc(0);
  let decoder: TextDecoder | null = null;
  for await (let chunk of input) {
    if (start !== null) {
      chunk = start = Buffer.concat([start, chunk]);
      if (start.length < UTF16_BOM_BYTES) continue;
      const encoding = utf16Of(start);
      decoder = encoding === null ? null : new TextDecoder(encoding, { fatal: true });
      start = null;
    }
    yield decoder === null ? chunk : decoded(decoder, chunk);
  }
  if (start !== null) yield start;
  if (decoder !== null) yield decoded(decoder);
}

function decoded(decoder: TextDecoder, chunk?: Buffer): Buffer {
  try {
    return Buffer.from(decoder.decode(chunk, { stream: chunk !== undefined }));
  } catch {
    throw new CommandError(
      'The input begins as UTF-16, but is cut short or goes on as something else. Save it as UTF-8.',
    );
  }
}

/** Avoids `readline`, which replaces bytes that are not UTF-8 and has no length limit. */
async function* piecesOf(input: AsyncIterable<Buffer>, byLine: boolean): AsyncGenerator<Buffer, void, void> {
  let parts: Buffer[] = [];
  let bytes = 0;
  for await (let chunk of input) {
    for (let end; byLine && (end = chunk.indexOf(NEWLINE)) !== -1; chunk = chunk.subarray(end + 1)) {
      yield Buffer.concat([...parts, chunk.subarray(0, end)]);
      [parts, bytes] = [[], 0];
    }
    parts.push(chunk);
    bytes += chunk.length;
    if (bytes > MAX_BODY_MIB * 2 ** 20) throw new CommandError(`A body may have at most ${MAX_BODY_MIB} MiB.`);
  }
  yield Buffer.concat(parts);
}
