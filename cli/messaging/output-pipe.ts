import { setTimeout as sleep } from 'node:timers/promises';
import { printNotice, print } from '../display/output.js';
import { watchPipe, type PipeState } from './pipe-state.js';

/** The time allowed for a reader that has finished or failed to exit. */
const PAUSE_MS = 50;
const NOTICE_MS = 5000;
/** Where the pipe cannot be inspected, only a failed write shows that its reader has gone. */
const UNKNOWN: PipeState = { hasUnread: false, hasReader: true };

/**
 * Standard output as a pipe, where a write proves nothing: the bytes may stay unread, and `head` reads far more than it
 * uses. So the latest write is held back, and a reader that stays to read it is assumed to have processed the rest.
 */
export class OutputPipe {
  private readonly inspect = watchPipe() ?? ((): PipeState => UNKNOWN);
  private latest: string | Uint8Array | null = null;
  private hasUnconfirmed = false;

  constructor(private readonly signal: AbortSignal) {}

  async write(piece: string | Uint8Array): Promise<void> {
    if (this.latest !== null) {
      await print(this.latest);
      this.hasUnconfirmed = true;
    }
    this.latest = piece;
  }

  /** Resolves once the reader has had everything. Rejects with EPIPE if it leaves before that. */
  async flush(): Promise<void> {
    if (this.latest === null) return;
    if (this.hasUnconfirmed) {
      await this.untilRead();
      await sleep(PAUSE_MS);
    }
    this.requireReader();
    await print(this.latest);
    await this.untilRead();
    this.latest = null;
    this.hasUnconfirmed = false;
  }

  requireReader(): void {
    if (!this.inspect().hasReader) throw brokenPipe();
  }

  private async untilRead(): Promise<void> {
    const notice = setTimeout(
      printNotice,
      NOTICE_MS,
      'Waiting for the output to be read; its messages stay queued till then.',
    );
    try {
      for (let wait = 1, state = this.inspect(); state.hasUnread; state = this.inspect()) {
        if (!state.hasReader) return this.requireAllRead();
        // Check for an interruption only after the pipe's state, so that messages already read are not redelivered.
        this.signal.throwIfAborted();
        await sleep(wait);
        wait = Math.min(2 * wait, PAUSE_MS);
      }
    } finally {
      clearTimeout(notice);
    }
  }

  /** The reader may have read the rest and exited between the two system calls of the last inspection. */
  private requireAllRead(): void {
    if (this.inspect().hasUnread) throw brokenPipe();
  }
}

function brokenPipe(): Error {
  return Object.assign(new Error('The reader of the output has gone'), { code: 'EPIPE' });
}
