/** Runs jobs in the order given, a limited number at a time. */
export class ConcurrencyLimiter {
  private running = 0;
  private readonly waiting: (() => void)[] = [];
  private readonly idleWaiters: (() => void)[] = [];

  constructor(private readonly maxRunning: number) {}

  /** The job never starts synchronously. */
  async run<Result>(job: () => Promise<Result>): Promise<Result> {
    await this.takeTurn();
    try {
      return await job();
    } finally {
      this.passTurn();
    }
  }

  async idle(): Promise<void> {
    if (this.running > 0) await new Promise<void>((resolve) => this.idleWaiters.push(resolve));
  }

  private async takeTurn(): Promise<void> {
    if (this.running < this.maxRunning) this.running++;
    else await new Promise<void>((resolve) => this.waiting.push(resolve));
  }

  private passTurn(): void {
    const next = this.waiting.shift();
    if (next !== undefined) next();
    else if (--this.running === 0) for (const resolve of this.idleWaiters.splice(0)) resolve();
  }
}
