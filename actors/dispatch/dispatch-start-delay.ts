import type { Policy } from '../../model/settings/settings.js';
import type { Clock, Timer } from '../../model/support/clock.js';

const DEFAULT_WAIT_FOR_CONSUMERS_MS = 1000;

/** Delays dispatch when a queue gets its first consumer, so that later consumers get a share of the backlog. */
export class DispatchStartDelay {
  private timer: Timer | null = null;

  constructor(
    private readonly policy: Policy,
    private readonly clock: Clock,
    private readonly onOpen: () => void,
  ) {}

  get isOpen(): boolean {
    return this.timer === null;
  }

  consumerJoined(count: number): void {
    const { consumersBeforeDispatchStarts: minConsumers, timeBeforeDispatchStarts: time } = this.policy;
    const wait = time > 0 || minConsumers <= 0 ? time : DEFAULT_WAIT_FOR_CONSUMERS_MS;
    if (minConsumers > 0 && count >= minConsumers) this.open();
    else if (count === 1 && wait > 0) this.timer = this.clock.after(wait, () => this.open());
  }

  open(): void {
    if (this.timer === null) return;
    this.timer.cancel();
    this.timer = null;
    this.onOpen();
  }
}
