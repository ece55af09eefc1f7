import type { Clock } from '../../model/support/clock.js';

const SWEEP_INTERVAL_MS = 1000;

export interface IdleReleasable {
  /** Frees the parts that have not been used since the last sweep. Returns true if no more sweeps are needed. */
  releaseIdleParts(): boolean;
}

/** Makes a shard's idle destinations free their working state, using one timer for all of them. */
export class IdleSweeper {
  private candidates: IdleReleasable[] = [];

  constructor(private readonly clock: Clock) {}

  /** The caller must not add an actor that is already listed. */
  add(actor: IdleReleasable): void {
    if (this.candidates.push(actor) === 1) this.clock.after(SWEEP_INTERVAL_MS, () => this.sweep());
  }

  private sweep(): void {
    const { candidates } = this;
    this.candidates = [];
    for (const actor of candidates) if (!actor.releaseIdleParts()) this.add(actor);
  }
}
