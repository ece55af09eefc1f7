import type { Clock, Timer } from '../system/context.js';
import type { Backlog } from './backlog.js';
import { LOADING, type Entry } from './entry.js';
import { STEP_BUDGET, Walk } from './walk.js';

/** Now and then takes the expired messages out of a whole backlog, in steps. It sleeps while none can have expired. */
export class ExpirySweep {
  private walk: Walk | null = null;
  private timer: Timer | null = null;

  constructor(
    private readonly backlog: Backlog,
    private readonly clock: Clock,
    private readonly period: number,
    private readonly expire: (entry: Entry) => void,
    /** Asks for `step` to be called. */
    private readonly wake: () => void,
  ) {}

  step(): void {
    if (this.walk !== null && this.walkOn(this.walk)) {
      this.timer ??= this.clock.after(0, () => {
        this.timer = null;
        this.wake();
      });
    }
    if (this.timer === null && this.walk === null && this.period > 0 && this.backlog.earliestExpiry !== Infinity) {
      this.timer = this.clock.after(this.period, () => this.begin());
    }
  }

  stop(): void {
    this.timer?.cancel();
  }

  private begin(): void {
    this.timer = null;
    if (this.backlog.earliestExpiry < this.clock.now()) {
      // The walk notes it anew, from the messages that stay.
      this.backlog.earliestExpiry = Infinity;
      this.walk = new Walk(this.backlog);
    }
    this.wake();
  }

  /** Returns whether it has more to do at once. */
  private walkOn(walk: Walk): boolean {
    const now = this.clock.now();
    for (let budget = STEP_BUDGET; budget > 0; budget--) {
      const entry = walk.peek();
      if (entry === LOADING) return false;
      if (entry === null) {
        this.walk = null;
        return false;
      }
      if (entry.message.hasExpired(now)) {
        this.backlog.take(entry);
        this.expire(entry);
      } else {
        this.backlog.noteExpiry(entry.message);
        walk.passOver(entry);
      }
    }
    return true;
  }
}
