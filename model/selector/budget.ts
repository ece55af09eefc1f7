/** A step is about the work of reading one character. */
const MAX_STEPS = 50_000_000;

export class OverBudgetError extends Error {}

/** Bounds the work that grows with the length of strings, over one whole evaluation or compilation. */
export class Budget {
  private steps = 0;

  get spent(): number {
    return Math.min(this.steps, MAX_STEPS);
  }

  spend(steps: number): void {
    this.steps += steps;
    if (this.steps > MAX_STEPS) throw new OverBudgetError();
  }
}
