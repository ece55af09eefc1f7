import { Duplex } from 'node:stream';
import type { MessagePort } from 'node:worker_threads';

/** A writer waits while the other end has this many unread bytes, as with a socket's buffers. */
const WINDOW_BYTES = 1024 * 1024;

/** Data, the number of bytes read since the last such number, or null for the end of the stream. */
type PortMessage = Uint8Array | number | null;

/** One end of a byte stream between two threads. When either end is destroyed, or its thread ends, both close. */
export class PortStream extends Duplex {
  private unacknowledgedBytes = 0;
  private unreportedBytes = 0;
  private resumeWriting: (() => void) | null = null;

  constructor(private readonly port: MessagePort) {
    super({ allowHalfOpen: false });
    port.on('message', (message: PortMessage) => this.receive(message));
    port.on('close', () => {
      // Data received before the close is emitted even if the stream is paused. The window bounds its size.
      while (this.read() !== null);
      this.destroy();
    });
  }

  override _writev(chunks: readonly { chunk: Buffer }[], done: () => void): void {
    // Copy into a new block that can be transferred, because posting a view would copy its whole backing block.
    const bytes = Buffer.allocUnsafeSlow(chunks.reduce((sum, { chunk }) => sum + chunk.length, 0));
    let offset = 0;
    for (const { chunk } of chunks) offset += chunk.copy(bytes, offset);
    this.unacknowledgedBytes += bytes.length;
    this.port.postMessage(bytes satisfies PortMessage, [bytes.buffer]);
    if (this.unacknowledgedBytes < WINDOW_BYTES) done();
    else this.resumeWriting = done;
  }

  override _final(done: () => void): void {
    this.port.postMessage(null satisfies PortMessage);
    done();
  }

  override _read(): void {
    this.acknowledgeRead();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.port.close();
    done(error);
  }

  private receive(message: PortMessage): void {
    if (typeof message === 'number') {
      this.unacknowledgedBytes -= message;
      if (this.unacknowledgedBytes >= WINDOW_BYTES) return;
      const { resumeWriting } = this;
      this.resumeWriting = null;
      resumeWriting?.();
    } else if (message === null) {
      this.push(null);
    } else {
      this.unreportedBytes += message.length;
      if (this.push(Buffer.from(message.buffer, message.byteOffset, message.length))) this.acknowledgeRead();
    }
  }

  private acknowledgeRead(): void {
    if (this.unreportedBytes < WINDOW_BYTES / 2) return;
    this.port.postMessage(this.unreportedBytes satisfies PortMessage);
    this.unreportedBytes = 0;
  }
}
