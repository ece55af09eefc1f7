import type { Clock } from '../../model/support/clock.js';

const SWEEP_INTERVAL_MS = 1000;

export interface IdleReleasable {
  /** Lets go of the parts that it has not used since the last review. Returns whether it needs no more reviews. */
  releaseIdleParts(): boolean;
}

/** Has the destinations of one shard give up their working parts when they fall idle, with one timer for them all. */
export class IdleSweeper {
  private candidates: IdleReleasable[] = [];

  constructor(private readonly clock: Clock) {}

  /** The caller sees to it that it is listed only once. */
  add(actor: IdleReleasable): void {
    if (this.candidates.push(actor) === 1) this.clock.after(SWEEP_INTERVAL_MS, () => this.sweep());
  }

  private sweep(): void {
    const { candidates } = this;
    this.candidates = [];
    for (const actor of candidates) if (!actor.releaseIdleParts()) this.add(actor);
  }
}
