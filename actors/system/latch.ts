/** Counts work in progress, and calls the waiters when the count reaches zero. */
export class Latch {
  private count = 0;
  private readonly waiters: (() => void)[] = [];

  get isIdle(): boolean {
    return this.count === 0;
  }

  enter(): void {
    this.count++;
  }

  leave(): void {
    if (--this.count === 0) for (const waiter of this.waiters.splice(0)) waiter();
  }

  whenIdle(waiter: () => void): void {
    if (this.count === 0) waiter();
    else this.waiters.push(waiter);
  }
}
