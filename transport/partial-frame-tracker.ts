import type { FrameMemory } from './frame-memory.js';
import type { InputThrottle, ThrottledClient } from './input-throttle.js';

/** A partial frame below this size is not counted, being part of every connection's fixed cost. */
const UNCOUNTED_BYTES = 256 * 1024;

/** Counts the memory of the large frame that one client is sending, until its message has been accepted. */
export class PartialFrameTracker implements ThrottledClient {
  private bytes = 0;
  private isClosed = false;

  constructor(
    private readonly memory: FrameMemory,
    private readonly throttle: InputThrottle,
    readonly setThrottled: (isThrottled: boolean) => void,
  ) {}

  /** A connection that has sent a long message has no credit, and is not read, until its destination has answered. */
  update(unfinishedBytes: number, hasCredit: boolean): void {
    if (this.isClosed || (this.bytes === 0 && unfinishedBytes < UNCOUNTED_BYTES)) return;
    if (unfinishedBytes >= UNCOUNTED_BYTES) {
      this.setBytes(unfinishedBytes);
      this.throttle.received(this);
    } else if (hasCredit) {
      this.setBytes(0);
      this.throttle.finished(this);
    }
  }

  close(): void {
    this.update(0, true);
    this.isClosed = true;
  }

  private setBytes(bytes: number): void {
    this.memory.addInput(bytes - this.bytes);
    this.bytes = bytes;
  }
}
