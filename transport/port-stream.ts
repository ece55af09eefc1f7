import { Duplex } from 'node:stream';
import type { MessagePort } from 'node:worker_threads';

/** A writer waits while this many of its bytes have not been taken by the other end, as with a socket's buffers. */
const WINDOW_BYTES = 1024 * 1024;

/** Bytes; how many bytes have been taken since the last such number; or null for the end of the bytes. */
type Signal = Uint8Array | number | null;

/** One end of a byte stream between two threads. When either end is destroyed, or its thread ends, both close. */
export class PortStream extends Duplex {
  private untakenBytes = 0;
  private unreportedBytes = 0;
  private resumeWriting: (() => void) | null = null;

  constructor(private readonly port: MessagePort) {
    super({ allowHalfOpen: false });
    port.on('message', (signal: Signal) => this.receive(signal));
    port.on('close', () => {
      // What came before the close is handed over even if the stream is paused. The window bounds it.
      while (this.read() !== null);
      this.destroy();
    });
  }

  override _writev(chunks: readonly { chunk: Buffer }[], done: () => void): void {
    // A block of its own, which can be moved: posting a view would copy all of the block behind it.
    const bytes = Buffer.allocUnsafeSlow(chunks.reduce((sum, { chunk }) => sum + chunk.length, 0));
    let offset = 0;
    for (const { chunk } of chunks) offset += chunk.copy(bytes, offset);
    this.untakenBytes += bytes.length;
    this.port.postMessage(bytes satisfies Signal, [bytes.buffer]);
    if (this.untakenBytes < WINDOW_BYTES) done();
    else this.resumeWriting = done;
  }

  override _final(done: () => void): void {
    this.port.postMessage(null satisfies Signal);
    done();
  }

  override _read(): void {
    this.reportTaken();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.port.close();
    done(error);
  }

  private receive(signal: Signal): void {
    if (typeof signal === 'number') {
      this.untakenBytes -= signal;
      if (this.untakenBytes >= WINDOW_BYTES) return;
      const { resumeWriting } = this;
      this.resumeWriting = null;
      resumeWriting?.();
    } else if (signal === null) {
      this.push(null);
    } else {
      this.unreportedBytes += signal.length;
      if (this.push(Buffer.from(signal.buffer, signal.byteOffset, signal.length))) this.reportTaken();
    }
  }

  private reportTaken(): void {
    if (this.unreportedBytes < WINDOW_BYTES / 2) return;
    this.port.postMessage(this.unreportedBytes satisfies Signal);
    this.unreportedBytes = 0;
  }
}
