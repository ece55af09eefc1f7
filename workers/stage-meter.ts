/** What a stage has done since it started. Rates and averages come from two readings. */
export interface StageReport {
  readonly stage: string;
  /** What waits in front of it now. */
  readonly depth: number;
  readonly batches: number;
  readonly items: number;
  readonly busyMs: number;
}

export class StageMeter {
  private batches = 0;
  private items = 0;
  private busyMs = 0;

  constructor(private readonly stage: string) {}

  record(items: number, milliseconds: number): void {
    if (items === 0) return;
    this.batches++;
    this.items += items;
    this.busyMs += milliseconds;
  }

  report(depth: number): StageReport {
    return { stage: this.stage, depth, batches: this.batches, items: this.items, busyMs: this.busyMs };
  }
}
