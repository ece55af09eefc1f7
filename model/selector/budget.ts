/** A step is about the work of reading one character. */
const MAX_STEPS = 50_000_000;

export class OverBudgetError extends Error {}

/** Bounds the work that grows with the length of strings, over one whole evaluation or compilation. */
export class Budget {
  private spent = 0;

  spend(steps: number): void {
    this.spent += steps;
    if (this.spent > MAX_STEPS) throw new OverBudgetError();
  }
}
