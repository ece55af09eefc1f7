import type { Clock, Timer } from '../../model/support/clock.js';
import { SortedList } from '../../storage/sorted-list.js';

interface Alarm {
  readonly due: number;
  /** Timers that are due together fire in the order in which they were set. */
  readonly serial: number;
  readonly action: () => void;
}

/** Time that passes only when its owner changes `time`, with timers that fire only when its owner says so. */
export class VirtualClock implements Clock {
  private readonly alarms = new SortedList<Alarm, Alarm>(
    (left, right) => left.due - right.due || left.serial - right.serial,
  );
  private lastSerial = 0;

  constructor(public time: number) {}

  readonly now = (): number => this.time;

  readonly after = (milliseconds: number, action: () => void): Timer => {
    const alarm: Alarm = { due: this.time + milliseconds, serial: ++this.lastSerial, action };
    this.alarms.add(alarm);
    return { cancel: () => void this.alarms.take(alarm) };
  };

  get hasDueTimer(): boolean {
    return (this.alarms.first?.due ?? Infinity) <= this.time;
  }

  /** Fires the earliest timer. */
  fire(): void {
    const { first } = this.alarms;
    if (first !== undefined) this.alarms.take(first)?.action();
  }

  /** Stops at each time at which a timer is due, for `settle` to fire it and to see to all that follows. */
  async advance(milliseconds: number, settle: () => Promise<void>): Promise<void> {
    const end = this.time + milliseconds;
    await settle();
    for (let next = this.alarms.first; next !== undefined && next.due <= end; next = this.alarms.first) {
      this.time = Math.max(this.time, next.due);
      await settle();
    }
    this.time = end;
  }
}
