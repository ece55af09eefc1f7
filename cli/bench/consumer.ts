import { ignore } from '../../client/promises.js';
import type { ReceivedSequences } from './received-sequences.js';
import type { Load } from './load.js';
import type { BenchProducer } from './producer.js';
import { dueMsOf, producerOf, runOf, sequenceOf, STAMP_BYTES } from './stamp.js';
import type { LoadMeter } from './load-meter.js';
import type { BenchConnection } from './connections/bench-connection.js';

/** How many messages one acknowledgement covers at most, as a share of the prefetch. */
const SHARES: Readonly<Record<Load['ack'], number>> = { each: 0, batch: 0.5, optimized: 0.65, none: Infinity };
/** Java's `optimizeAcknowledgeTimeOut`. It also ends a transaction that does not fill. */
const HOLD_MS = 300;

/** What a consumer knows of one producer. */
export interface ProducerTracking {
  readonly producer: Pick<BenchProducer, 'sent'>;
  readonly arrivals: ReceivedSequences;
  last: number;
}

/** Checks, times and acknowledges what comes. */
export class BenchConsumer {
  private readonly acknowledgesEvery: number;
  private unacknowledged = 0;
  private heldSince = 0;

  constructor(
    private readonly connection: BenchConnection,
    private readonly load: Load,
    private readonly run: number,
    private readonly sources: readonly ProducerTracking[],
    private readonly meter: LoadMeter,
    private readonly onArrival: () => void,
  ) {
    this.acknowledgesEvery = load.transaction ?? Math.ceil(load.prefetch * SHARES[load.ack]);
  }

  readonly receive = (bytes: Uint8Array, start: number, end: number): void => {
    const now = this.meter.now();
    if (end - start >= STAMP_BYTES && runOf(bytes, end) === this.run) {
      this.check(bytes, start, end, now);
    } else {
      // What an earlier run has left in a queue comes first, and may take long.
      this.meter.counters.foreign++;
      this.meter.lastProgress = now;
    }
    if (this.unacknowledged++ === 0) this.heldSince = now;
    if (this.unacknowledged >= this.acknowledgesEvery) this.acknowledge();
    this.onArrival();
  };

  /** For when nothing more has come for the moment. */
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
    const { counters: tally } = meter;
    const source = this.sources[producerOf(bytes, end)];
    const sequence = sequenceOf(bytes, end);
    if (source === undefined || sequence >= source.producer.sent || end - start !== this.load.size) {
      tally.damaged++;
    } else if (source.arrivals.add(sequence)) {
      if (sequence < source.last) tally.reordered++;
      else source.last = sequence;
      meter.count(tally.received, 1, now);
      meter.time(tally.received, dueMsOf(bytes, end), now);
    } else {
      tally.duplicated++;
    }
  }
}
