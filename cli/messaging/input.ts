import { addAbortSignal } from 'node:stream';
import { CommandError } from '../command.js';

const MAX_BODY_MIB = 256;
const NEWLINE = 0x0a;
const RETURN = 0x0d;
const BOM = Buffer.from('\uFEFF');

/** Standard input as one body, or as one for each line that is not empty. */
export async function* bodiesOfInput(byLine: boolean, signal: AbortSignal): AsyncGenerator<Buffer, void, void> {
  let isFirst = true;
  for await (const piece of piecesOf(addAbortSignal(signal, process.stdin), byLine)) {
    if (!byLine) return yield piece;
    const start = isFirst && piece.subarray(0, BOM.length).equals(BOM) ? BOM.length : 0;
    const line = piece.subarray(start, piece.at(-1) === RETURN ? -1 : undefined);
    isFirst = false;
    if (line.length > 0) yield line;
  }
}

/** Not `readline`, which would replace the bytes that are not UTF-8, and has no limit. */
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
