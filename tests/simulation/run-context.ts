import type { Coverage } from './coverage.js';
import type { Plan } from './plan.js';
import type { SeededRandom } from './seeded-random.js';

/** The state that all parts of one run share. */
export interface RunContext {
  readonly random: SeededRandom;
  readonly plan: Plan;
  readonly coverage: Coverage;
  /** Receives every event when a seed is replayed. */
  readonly trace: ((event: string) => void) | undefined;
}
