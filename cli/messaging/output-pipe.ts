import { setTimeout as sleep } from 'node:timers/promises';
import { printNotice, print } from '../display/output.js';
import { watchPipe, type PipeState } from './pipe-state.js';

/** Time for a reader that has seen enough, or has failed, to be gone. */
const PAUSE_MS = 50;
const NOTICE_MS = 5000;
/** Where the pipe cannot be looked at, only a write that fails shows that its reader has gone. */
const UNKNOWN: PipeState = { hasUnread: false, hasReader: true };

/**
 * Standard output as a pipe, where a write proves nothing: the bytes may stay unread, and `head` reads far more than it
 * uses. So the latest piece is kept back, and a reader that comes back for it is taken to have dealt with the rest.
 */
export class OutputPipe {
  private readonly look = watchPipe() ?? ((): PipeState => UNKNOWN);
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
    if (!this.look().hasReader) throw brokenPipe();
  }

  private async untilRead(): Promise<void> {
    const notice = setTimeout(
      printNotice,
      NOTICE_MS,
      'Waiting for the output to be read; its messages stay queued till then.',
    );
    try {
      for (let wait = 1, state = this.look(); state.hasUnread; state = this.look()) {
        if (!state.hasReader) return this.requireAllRead();
        // Only after a look, so that an interruption does not repeat what the reader has had meanwhile.
        this.signal.throwIfAborted();
        await sleep(wait);
        wait = Math.min(2 * wait, PAUSE_MS);
      }
    } finally {
      clearTimeout(notice);
    }
  }

  /** The reader may have read the rest and left between the two halves of the last look. */
  private requireAllRead(): void {
    if (this.look().hasUnread) throw brokenPipe();
  }
}

function brokenPipe(): Error {
  return Object.assign(new Error('The reader of the output has gone'), { code: 'EPIPE' });
}
