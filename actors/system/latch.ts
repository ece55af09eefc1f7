/** Counts work that is under way, for those who wait until there is none. */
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
