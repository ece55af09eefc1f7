import type { Clock, Timer } from '../model/support/clock.js';
import type { FrameMemory } from './frame-memory.js';

/** A client that is slow, or whose message waits for room, keeps the others waiting for this long at most. */
const TURN_MS = 5000;
/** Room may be freed on another shard, which tells nobody. */
const RECHECK_MS = 20;

export interface ThrottledClient {
  setThrottled(isThrottled: boolean): void;
}

/**
 * Decides which of a shard's clients are read while they are in the middle of long frames. All are, until memory is
 * full. Then one at a time is, since only a whole message can be stored or sent on, and so free its memory.
 */
export class InputThrottle {
  private readonly waiting = new Set<ThrottledClient>();
  private turn: { readonly client: ThrottledClient; readonly since: number } | null = null;
  private timer: Timer | null = null;

  constructor(
    private readonly memory: FrameMemory,
    private readonly clock: Clock,
  ) {}

  /** For each piece of a long frame. */
  received(client: ThrottledClient): void {
    if (this.turn?.client === client || !this.memory.isFull) return;
    this.waiting.add(client);
    client.setThrottled(true);
    this.review();
  }

  /** Its message has been taken in, or it has gone. */
  finished(client: ThrottledClient): void {
    if (this.waiting.delete(client)) client.setThrottled(false);
    if (this.turn?.client !== client) return;
    this.turn = null;
    this.review();
  }

  private review(): void {
    const now = this.clock.now();
    for (const client of this.waiting) {
      if (this.memory.isFull) {
        if (this.turn !== null && now - this.turn.since < TURN_MS) break;
        this.turn = { client, since: now };
      }
      this.waiting.delete(client);
      client.setThrottled(false);
    }
    if (this.waiting.size === 0) return;
    this.timer ??= this.clock.after(RECHECK_MS, () => {
      this.timer = null;
      this.review();
    });
  }
}
