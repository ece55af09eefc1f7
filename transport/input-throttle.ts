import type { Clock, Timer } from '../model/support/clock.js';
import type { FrameMemory } from './frame-memory.js';

/** The longest time for which a slow or blocked client keeps the other clients waiting. */
const TURN_MS = 5000;
/** Memory is polled, because another shard may free some without any notification. */
const RECHECK_MS = 20;

export interface ThrottledClient {
  setThrottled(isThrottled: boolean): void;
}

/**
 * Decides which of a shard's clients are read while they send large frames. When memory is full, only one client at a
 * time is read, because only a complete message can be stored or dispatched and so free its memory.
 */
export class InputThrottle {
  private readonly waiting = new Set<ThrottledClient>();
  private turn: { readonly client: ThrottledClient; readonly since: number } | null = null;
  private timer: Timer | null = null;

  constructor(
    private readonly memory: FrameMemory,
    private readonly clock: Clock,
  ) {}

  /** Called for each chunk of a large frame. */
  received(client: ThrottledClient): void {
    if (this.turn?.client === client || !this.memory.isFull) return;
    this.waiting.add(client);
    client.setThrottled(true);
    this.resumeWaiting();
  }

  /** Called when the client's message has been accepted, or the client has disconnected. */
  finished(client: ThrottledClient): void {
    if (this.waiting.delete(client)) client.setThrottled(false);
    if (this.turn?.client !== client) return;
    this.turn = null;
    this.resumeWaiting();
  }

  private resumeWaiting(): void {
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
      this.resumeWaiting();
    });
  }
}
