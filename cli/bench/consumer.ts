import { ignore } from '../../client/promises.js';
import type { BenchConnection } from './connections/bench-connection.js';
import type { LoadMeter } from './load-meter.js';
import type { Load } from './load.js';
import type { BenchProducer } from './producer.js';
import type { ReceivedSequences } from './received-sequences.js';
import { dueMsOf, producerOf, runOf, sequenceOf, STAMP_BYTES } from './stamp.js';

/** How many messages one acknowledgement covers at most, as a share of the prefetch. */
const SHARES: Readonly<Record<Load['ack'], number>> = { each: 0, batch: 0.5, optimized: 0.65, none: Infinity };
/** Java's `optimizeAcknowledgeTimeOut`. A transaction that does not fill is also committed after this time. */
const HOLD_MS = 300;

/** A consumer's record of one producer's messages. */
export interface ProducerTracking {
  readonly producer: Pick<BenchProducer, 'sent'>;
  readonly received: ReceivedSequences;
  last: number;
}

/** Checks, times and acknowledges the messages that one consumer receives. */
export class BenchConsumer {
  private readonly acknowledgesEvery: number;
  private unacknowledged = 0;
  private heldSince = 0;

  constructor(
    private readonly connection: BenchConnection,
    private readonly load: Load,
    private readonly run: number,
    private readonly trackings: readonly ProducerTracking[],
    private readonly meter: LoadMeter,
    private readonly onMessage: () => void,
  ) {
    this.acknowledgesEvery = load.transaction ?? Math.ceil(load.prefetch * SHARES[load.ack]);
  }

  readonly receive = (bytes: Uint8Array, start: number, end: number): void => {
    const now = this.meter.now();
    if (end - start >= STAMP_BYTES && runOf(bytes, end) === this.run) {
      this.check(bytes, start, end, now);
    } else {
      // Messages left by an earlier run come first and may take long, so they count as progress.
      this.meter.counters.foreign++;
      this.meter.lastProgress = now;
    }
    if (this.unacknowledged++ === 0) this.heldSince = now;
    if (this.unacknowledged >= this.acknowledgesEvery) this.acknowledge();
    this.onMessage();
  };

  /** Called when no more messages are waiting to be read. */
  onIdle(now: number): void {
    const { ack, transaction } = this.load;
    if ((ack === 'batch' && transaction === null) || now - this.heldSince >= HOLD_MS) this.acknowledge();
  }

  acknowledge(): void {
    const { connection, load } = this;
    if (this.unacknowledged === 0 || load.ack === 'none') return;
    this.unacknowledged = 0;
    if (load.transaction !== null) connection.begin();
    connection.acknowledge();
    if (load.transaction !== null) connection.commit(ignore);
  }

  private check(bytes: Uint8Array, start: number, end: number, now: number): void {
    const { meter } = this;
    const { counters } = meter;
    const tracking = this.trackings[producerOf(bytes, end)];
    const sequence = sequenceOf(bytes, end);
    if (tracking === undefined || sequence >= tracking.producer.sent || end - start !== this.load.size) {
      counters.damaged++;
    } else if (tracking.received.add(sequence)) {
      if (sequence < tracking.last) counters.reordered++;
      else tracking.last = sequence;
      meter.count(counters.received, 1, now);
      meter.time(counters.received, dueMsOf(bytes, end), now);
    } else {
      counters.duplicated++;
    }
  }
}
