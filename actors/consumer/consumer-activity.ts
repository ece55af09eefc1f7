import type { Clock } from '../../model/support/clock.js';
import type { ConsumerActivityReport } from '../system/reports.js';

/** Records when a consumer last made progress, so that an operator can tell a stalled consumer from a busy one. */
export class ConsumerActivity {
  private lastAcknowledgedAt: number | null = null;
  private lastProgressAt: number;
  private busySince = 0;
  private held = 0;
  private heldSince = 0;

  constructor(private readonly clock: Clock) {
    this.lastProgressAt = clock.now();
  }

  becameBusy(now: number): void {
    this.busySince = this.lastProgressAt = now;
  }

  acknowledged(): void {
    this.lastAcknowledgedAt = this.lastProgressAt = this.clock.now();
  }

  progressed(): void {
    this.lastProgressAt = this.clock.now();
  }

  hold(count: number): void {
    if (this.held === 0) this.heldSince = this.clock.now();
    this.held += count;
  }

  endHold(count: number): void {
    this.held -= count;
    this.heldSince = this.lastProgressAt = this.clock.now();
  }

  report(): ConsumerActivityReport {
    const { lastAcknowledgedAt, lastProgressAt, busySince, held, heldSince } = this;
    return { lastAcknowledgedAt, lastProgressAt, busySince, held, heldSince };
  }
}
