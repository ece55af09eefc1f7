import type { ReceivedSequences } from './received-sequences.js';
import type { Load } from './load.js';
import type { LoadMeter } from './load-meter.js';
import type { BenchConnection } from './connections/bench-connection.js';

/** Where nothing else asks for answers, this many in each window do, to keep it moving. */
const ANSWERS_PER_WINDOW = 4;

/** With a fixed rate, message n is due at `first + n × interval`, whatever has become of those before it. */
export interface SendSchedule {
  readonly first: number;
  readonly interval: number;
}

export class BenchProducer {
  sent = 0;
  /** One for a queue that has consumers, and one for each subscriber of a topic. */
  readonly receivedSequences: ReceivedSequences[] = [];
  /** When its next message is due, if it waits for nothing else. */
  wakeAt = Infinity;
  private confirmed = 0;
  /** The messages that an answer has been asked for. */
  private covered = 0;
  private uncommitted = 0;
  private unanswered = 0;
  /** Each answer is one that the user's settings call for, so its time is worth knowing. */
  private readonly confirmsEach: boolean;

  constructor(
    private readonly connection: BenchConnection,
    private readonly load: Load,
    private readonly schedule: SendSchedule | null,
    private readonly meter: LoadMeter,
    private readonly onAnswer: () => void,
  ) {
    this.confirmsEach = load.send === 'sync' || (load.persistent && load.transaction === null);
  }

  /** How many messages it should have sent by the end, as far as that is set. */
  get quota(): number | null {
    const { schedule, load, meter } = this;
    if (schedule === null) return meter.until === Infinity ? load.messages : null;
    return Math.min(
      load.messages ?? Infinity,
      Math.max(0, Math.ceil((meter.until - schedule.first) / schedule.interval)),
    );
  }

  isDone(now: number): boolean {
    return this.unanswered === 0 && this.uncommitted === 0 && this.leftAt(now) <= 0;
  }

  /** Sends what is due, as far as there is room. */
  pump(now: number): void {
    const { load, schedule } = this;
    const takesTurns = load.send === 'sync' || load.transaction !== null;
    let left = this.leftAt(now);
    this.wakeAt = Infinity;
    for (let room = this.room(); left > 0 && room > 0 && !(takesTurns && this.unanswered > 0); room--) {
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
    // Messages that are behind their time are still sent, or the worst latencies would be left out.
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
      const asks = confirmsEach || isLast || (this.sent - this.covered) * ANSWERS_PER_WINDOW >= window;
      return connection.send(sequence, due, asks ? this.expectAnswer(this.sent, confirmsEach ? due : null) : null);
    }
    if (this.uncommitted++ === 0) connection.begin();
    connection.send(sequence, due, confirmsEach ? this.expectAnswer(this.covered, null) : null);
    if (this.uncommitted === transaction || isLast) this.commit(due);
  }

  private commit(due: number | null): void {
    this.uncommitted = 0;
    this.connection.commit(this.expectAnswer(this.sent, due));
  }

  /** The answer confirms the messages below `through`. */
  private expectAnswer(through: number, due: number | null): () => void {
    const { meter } = this;
    const count = through - this.covered;
    this.covered = through;
    this.unanswered++;
    return () => {
      const now = meter.now();
      this.unanswered--;
      this.confirmed += count;
      meter.count(meter.counters.confirmed, count, now);
      if (due !== null) meter.time(meter.counters.confirmed, due, now);
      this.onAnswer();
    };
  }
}
