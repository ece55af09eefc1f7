import type { BenchConnection } from './connections/bench-connection.js';
import type { LoadMeter } from './load-meter.js';
import type { Load } from './load.js';
import type { ReceivedSequences } from './received-sequences.js';

/** Without a confirmation for each send, this many sends per window ask for one, so that the window advances. */
const CONFIRMS_PER_WINDOW = 4;

/** With a fixed rate, message n is due at `first + n × interval`, however late the earlier messages are. */
export interface SendSchedule {
  readonly first: number;
  readonly interval: number;
}

export class BenchProducer {
  sent = 0;
  /** Holds one entry for a queue that has consumers, or one for each subscriber of a topic. */
  readonly receivedSequences: ReceivedSequences[] = [];
  /** When the next message is due, or Infinity if the producer is not waiting for its schedule. */
  wakeAt = Infinity;
  private confirmed = 0;
  /** How many messages the requested confirmations cover. */
  private covered = 0;
  private uncommitted = 0;
  private pendingConfirms = 0;
  /** Whether the user's settings require a confirmation of each send, whose latency is then recorded. */
  private readonly confirmsEach: boolean;

  constructor(
    private readonly connection: BenchConnection,
    private readonly load: Load,
    private readonly schedule: SendSchedule | null,
    private readonly meter: LoadMeter,
    private readonly onConfirm: () => void,
  ) {
    this.confirmsEach = load.send === 'sync' || (load.persistent && load.transaction === null);
  }

  /** How many messages the producer should send in all, or null if the load sets no number. */
  get quota(): number | null {
    const { schedule, load, meter } = this;
    if (schedule === null) return meter.until === Infinity ? load.messages : null;
    return Math.min(
      load.messages ?? Infinity,
      Math.max(0, Math.ceil((meter.until - schedule.first) / schedule.interval)),
    );
  }

  isDone(now: number): boolean {
    return this.pendingConfirms === 0 && this.uncommitted === 0 && this.leftAt(now) <= 0;
  }

  /** Sends the messages that are due, as far as the window allows. */
  pump(now: number): void {
    const { load, schedule } = this;
    const awaitsConfirms = load.send === 'sync' || load.transaction !== null;
    let left = this.leftAt(now);
    this.wakeAt = Infinity;
    for (let room = this.room(); left > 0 && room > 0 && !(awaitsConfirms && this.pendingConfirms > 0); room--) {
      const due = schedule === null ? now : schedule.first + this.sent * schedule.interval;
      if (due > now) {
        this.wakeAt = due;
        return;
      }
      this.sendOne(due, now, --left === 0);
    }
    if (left <= 0 && this.uncommitted > 0) this.commit(null);
  }

  private leftAt(now: number): number {
    const { schedule, meter, load } = this;
    // Overdue messages are still sent, or the worst latencies would be left out.
    if (now >= meter.until + (schedule === null ? 0 : load.timeoutMs)) return 0;
    return (this.quota ?? Infinity) - this.sent;
  }

  private room(): number {
    let slowest = this.confirmed;
    for (const { reached } of this.receivedSequences) slowest = Math.min(slowest, reached);
    return slowest + this.load.window - this.sent;
  }

  private sendOne(due: number, now: number, isLast: boolean): void {
    const { meter, connection, confirmsEach } = this;
    const { transaction, window } = this.load;
    const sequence = this.sent++;
    meter.counters.expected += this.receivedSequences.length;
    meter.count(meter.counters.sent, 1, now);
    if (this.schedule !== null) meter.time(meter.counters.sent, due, now);

    if (transaction === null) {
      const needsConfirm = confirmsEach || isLast || (this.sent - this.covered) * CONFIRMS_PER_WINDOW >= window;
      return connection.send(
        sequence,
        due,
        needsConfirm ? this.expectConfirm(this.sent, confirmsEach ? due : null) : null,
      );
    }
    if (this.uncommitted++ === 0) connection.begin();
    connection.send(sequence, due, confirmsEach ? this.expectConfirm(this.covered, null) : null);
    if (this.uncommitted === transaction || isLast) this.commit(due);
  }

  private commit(due: number | null): void {
    this.uncommitted = 0;
    this.connection.commit(this.expectConfirm(this.sent, due));
  }

  /** Returns the callback for a response that confirms the messages below `through`. */
  private expectConfirm(through: number, due: number | null): () => void {
    const { meter } = this;
    const count = through - this.covered;
    this.covered = through;
    this.pendingConfirms++;
    return () => {
      const now = meter.now();
      this.pendingConfirms--;
      this.confirmed += count;
      meter.count(meter.counters.confirmed, count, now);
      if (due !== null) meter.time(meter.counters.confirmed, due, now);
      this.onConfirm();
    };
  }
}
