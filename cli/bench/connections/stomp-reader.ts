import { ByteWriter } from '../../../model/codec/byte-writer.js';
import { quote } from '../../../model/errors.js';
import { LINE_FEED, NUL } from '../../../protocols/stomp/frame.js';

const CARRIAGE_RETURN = 0x0d;
const M = 0x4d;
const MAX_HEAD_BYTES = 64 * 1024;
const MAX_FRAME_BYTES = 128 * 1024 * 1024;
const COMMAND = /^(CONNECTED|MESSAGE|RECEIPT|ERROR)\r?\n/;
const LONGEST_COMMAND_BYTES = 'CONNECTED\r\n'.length;

export interface FrameListener {
  /** The frame begins at `start`. The buffer is never reused, so the listener may keep it. */
  message(bytes: Buffer, start: number, bodyStart: number, end: number): void;
  other(command: string, head: string): void;
}

/** A header's value in the text of a frame's head, still escaped. */
export function headerIn(head: string, name: string): string | undefined {
  const at = head.indexOf(`\n${name}:`);
  if (at < 0) return undefined;
  const end = head.indexOf('\n', at + 1);
  return head.slice(at + name.length + 2, head[end - 1] === '\r' ? end - 1 : end);
}

/** Splits a broker's output into frames. It skips the headers of the messages that `isOwn` recognizes. */
export class StompReader {
  /** The beginning of a frame that spans chunks. */
  private readonly partial = new ByteWriter();
  /** The least length at which the partial frame can be complete. */
  private minFrameBytes = 0;

  constructor(
    private readonly bodyBytes: number,
    private readonly isOwn: (bytes: Buffer, end: number) => boolean,
    private readonly listener: FrameListener,
  ) {}

  read(chunk: Buffer): void {
    const { partial } = this;
    let offset = 0;
    while (partial.length > 0 && offset < chunk.length) {
      const nul = chunk.indexOf(NUL, offset + Math.max(0, this.minFrameBytes - partial.length - 1));
      const end = nul < 0 ? chunk.length : nul + 1;
      partial.bytes(chunk.subarray(offset, end));
      offset = end;
      if (nul >= 0) this.readFrames(partial.take(), 0);
    }
    if (offset < chunk.length) this.readFrames(chunk, offset);
    if (Math.max(partial.length, this.minFrameBytes) > MAX_FRAME_BYTES) {
      throw new Error(`The broker sent a frame of over ${MAX_FRAME_BYTES} bytes`);
    }
  }

  private readFrames(bytes: Buffer, offset: number): void {
    this.minFrameBytes = 0;
    for (let start = offset; ;) {
      while (bytes[start] === LINE_FEED || bytes[start] === CARRIAGE_RETURN) start++;
      if (start >= bytes.length) return;
      const end = this.readFrame(bytes, start);
      if (end < 0) return this.partial.bytes(bytes.subarray(start));
      start = end + 1;
    }
  }

  /** Returns the offset of the frame's closing NUL, or -1 if the frame is incomplete. */
  private readFrame(bytes: Buffer, start: number): number {
    const nul = bytes.indexOf(NUL, start);
    const bodyStart = nul - this.bodyBytes;
    const hasOwnSize =
      bodyStart - 2 > start && bytes[bodyStart - 1] === LINE_FEED && bytes[bodyStart - 2] === LINE_FEED;
    if (!hasOwnSize || bytes[start] !== M || !this.isOwn(bytes, nul)) return this.parseFrame(bytes, start, nul);
    this.listener.message(bytes, start, bodyStart, nul);
    return nul;
  }

  private parseFrame(bytes: Buffer, start: number, nul: number): number {
    const text = bytes.toString(
      'latin1',
      start,
      nul < 0 ? start + LONGEST_COMMAND_BYTES : Math.min(nul, start + MAX_HEAD_BYTES),
    );
    if (nul < 0 && text.length < LONGEST_COMMAND_BYTES) return -1;
    const [, command] = COMMAND.exec(text) ?? [];
    if (command === undefined) throw new Error(`The broker does not speak STOMP here: it sent ${quote(text)}`);
    if (nul < 0) return -1;
    const blankLine = /\n\r?\n/.exec(text);
    if (blankLine === null) throw new Error(`The broker sent a ${command} frame whose headers have no end`);
    const head = text.slice(0, blankLine.index + 1);
    const bodyStart = start + blankLine.index + blankLine[0].length;
    const declared = headerIn(head, 'content-length');
    const end = declared === undefined ? nul : bodyStart + Number(declared);
    if (end >= bytes.length) {
      this.minFrameBytes = end + 1 - start;
      return -1;
    }
    if (end < nul || bytes[end] !== NUL)
      throw new Error(`The broker sent a ${command} frame with a wrong content-length`);
    if (command === 'MESSAGE') this.listener.message(bytes, start, bodyStart, end);
    else this.listener.other(command, head);
    return end;
  }
}
