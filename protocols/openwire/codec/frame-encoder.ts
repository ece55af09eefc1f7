import type { ByteWriter } from '../../../model/codec/byte-writer.js';
import type { Command } from './commands.js';
import { FrameWriter } from './frame-writer.js';
import { HANDSHAKE_ENCODING, type Encoding } from './wire-settings.js';

const HANDSHAKE_WRITER = new FrameWriter(HANDSHAKE_ENCODING);

/** Writes one direction of a connection. */
export class FrameEncoder {
  private writer = HANDSHAKE_WRITER;

  /** Takes the agreed settings. They do not apply to a WireFormatInfo, which may be written before or after. */
  configure(settings: Encoding): void {
    this.writer = new FrameWriter(settings);
  }

  /**
   * Appends a frame, which must then be sent. The cache looks up ids and destinations by identity, so reuse those
   * objects and never change them. A value that cannot be encoded throws MalformedError; nothing is appended then, and
   * the encoder stays usable.
   */
  encode(command: Command, out: ByteWriter): void {
    const writer = command.kind === 'WireFormatInfo' ? HANDSHAKE_WRITER : this.writer;
    writer.frame(command, out);
  }
}
