import type { Clock } from '../../model/support/clock.js';

/** How many messages one queue looks at before others get a turn. A costly selector counts for several. */
export const STEP_BUDGET = 8192;
/** When the queues of a shard have passed over this many in one turn, each further one gets only the least budget. */
const TURN_BUDGET = 4 * STEP_BUDGET;
const MIN_STEP_BUDGET = 64;

/** Bounds the searching that all queues of one shard do in a turn, on behalf of selectors and message groups. */
export class SearchBudget {
  private spent = 0;

  constructor(private readonly clock: Clock) {}

  /** The budget for the next step of one queue. */
  get forStep(): number {
    return this.spent < TURN_BUDGET ? STEP_BUDGET : MIN_STEP_BUDGET;
  }

  spend(amount: number): void {
    if (this.spent === 0) this.clock.after(0, () => (this.spent = 0));
    this.spent += amount;
  }
}
