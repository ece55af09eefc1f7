import { randomInt } from 'node:crypto';
import { systemClock } from '../../client/clock.js';
import { defer, within } from '../../client/waiting.js';
import { isQueue, type Destination } from '../../model/destination.js';
import { Arrivals } from './arrivals.js';
import { Consumer } from './consumer.js';
import type { Endpoint, Load } from './load.js';
import { OpenWireWire } from './openwire-wire.js';
import { Producer, type Schedule } from './producer.js';
import { MAX_RUN, newBody } from './stamp.js';
import { StompWire } from './stomp-wire.js';
import { Meter, type Tally } from './tally.js';
import type { Wire } from './wire.js';

const TICK_MS = 50;
/** A timer can be a millisecond or two out, which would count as latency, so the last of a wait is spent polling. */
const POLL_MS = 2;
const NO_ANSWER = 'The broker did not answer';

/** One destination's clients. */
interface Flow {
  readonly producers: Producer[];
  readonly consumers: Consumer[];
}

export interface Progress {
  readonly sent: number;
  readonly received: number;
}

/** The clients of some of a load's destinations, on one thread. */
export class Crew {
  private readonly run = randomInt(MAX_RUN);
  private readonly meter: Meter;
  private readonly wires: Wire[] = [];
  private readonly flows: Flow[] = [];
  private readonly producers: Producer[] = [];
  /** Those to which something has happened in this tick. */
  private readonly stirred = new Set<Flow>();
  private readonly failed = new AbortController();
  private readonly ended = defer();
  private state: 'connecting' | 'working' | 'over' = 'connecting';
  private pacer: NodeJS.Timeout | undefined;
  private pacedAt = Infinity;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly load: Load,
    private readonly destinations: readonly Destination[] = load.destinations,
  ) {
    this.meter = new Meter(load.warmUpMs, load.warmUpMs + (load.durationMs ?? Infinity));
  }

  async connect(): Promise<void> {
    try {
      for (const destination of this.destinations) await this.addFlow(destination);
    } catch (error) {
      await this.destroy();
      throw error;
    }
  }

  /** Resolves when all that was sent has come, or when nothing has for the timeout. It closes the connections. */
  async work(): Promise<Tally> {
    const { meter, load } = this;
    const { tally } = meter;
    const { signal } = this.failed;
    const before = performance.eventLoopUtilization();
    const ticker = setInterval(() => this.tick(), TICK_MS);
    try {
      this.state = 'working';
      meter.start();
      this.tick();
      await within(systemClock, { signal }, '', this.ended.promise);
      tally.busy = performance.eventLoopUtilization(before).utilization;
      tally.measuredMs = Math.max(0, this.endOfMeasuring() - meter.from);
      for (const { quota, sent } of this.producers) tally.unsent += Math.max(0, (quota ?? 0) - sent);
      for (const flow of this.flows) for (const consumer of flow.consumers) consumer.acknowledge();
      const finished = Promise.all(tally.hasStalled ? [] : this.wires.map((wire) => wire.finish()));
      await within(systemClock, { signal, timeout: load.timeoutMs }, NO_ANSWER, finished);
      return tally;
    } finally {
      clearInterval(ticker);
      await this.destroy();
    }
  }

  progress(): Progress {
    return { sent: this.meter.tally.sent.total, received: this.meter.tally.received.total };
  }

  /** Ends the measured time now. What has been sent is still waited for. */
  stop(): void {
    this.meter.until = Math.min(this.meter.until, this.meter.now());
  }

  private async addFlow(destination: Destination): Promise<void> {
    const { load, meter, run } = this;
    const flow: Flow = { producers: [], consumers: [] };
    const stir = (): void => this.stir(flow);
    this.flows.push(flow);
    for (let number = 0; number < load.producers; number++) {
      const wire = await this.openWire();
      wire.prepare(destination, newBody(load.size, run, number));
      flow.producers.push(new Producer(wire, load, this.scheduleOf(destination, number), meter, stir));
    }
    this.producers.push(...flow.producers);
    for (let number = 0; number < load.consumers; number++) {
      const sources = flow.producers.map((producer) => {
        const shared = isQueue(destination) ? producer.audiences[0] : undefined;
        const arrivals = shared ?? new Arrivals();
        if (shared === undefined) producer.audiences.push(arrivals);
        return { producer, arrivals, last: 0 };
      });
      const wire = await this.openWire();
      const consumer = new Consumer(wire, load, run, sources, meter, stir);
      flow.consumers.push(consumer);
      const limits = { signal: this.failed.signal, timeout: load.timeoutMs };
      await within(systemClock, limits, NO_ANSWER, wire.subscribe(destination, consumer.receive));
    }
  }

  private async openWire(): Promise<Wire> {
    const { endpoint, load, failed } = this;
    const fail = (error: Error): void => failed.abort(error);
    const wire =
      endpoint.protocol === 'stomp'
        ? new StompWire(endpoint, load, this.run, fail)
        : new OpenWireWire(endpoint, load, fail);
    this.wires.push(wire);
    await wire.open(failed.signal);
    return wire;
  }

  /** The producers take turns, so that their messages are evenly spread. */
  private scheduleOf(destination: Destination, producer: number): Schedule | null {
    const { rate, destinations, producers } = this.load;
    if (rate === null) return null;
    const gap = 1000 / rate;
    const place = producer * destinations.length + destinations.indexOf(destination);
    return { first: place * gap, interval: producers * destinations.length * gap };
  }

  private stir(flow: Flow): void {
    if (this.stirred.size === 0) process.nextTick(this.serveStirred);
    this.stirred.add(flow);
  }

  private readonly serveStirred = (): void => {
    const flows = [...this.stirred];
    this.stirred.clear();
    this.serve(flows);
  };

  private serve(flows: readonly Flow[]): void {
    if (this.state !== 'working') return;
    const { meter } = this;
    for (const { producers, consumers } of flows) {
      const now = meter.now();
      for (const consumer of consumers) consumer.pause(now);
      for (const producer of producers) {
        producer.pump(now);
        if (producer.wakeAt < this.pacedAt) this.paceAt(producer.wakeAt, now);
      }
    }
    const now = meter.now();
    const hasAllCome = meter.tally.received.total === meter.tally.expected;
    if (hasAllCome && this.producers.every((producer) => producer.isDone(now))) this.end();
  }

  private paceAt(time: number, now: number): void {
    // A poll is under way, and will see to this one too.
    if (this.pacedAt < Infinity && this.pacer === undefined) return;
    this.pacedAt = time;
    clearTimeout(this.pacer);
    this.pacer = time - now > POLL_MS ? setTimeout(this.pace, time - now - POLL_MS) : undefined;
    if (this.pacer === undefined) setImmediate(this.pace);
  }

  private readonly pace = (): void => {
    this.pacedAt = Infinity;
    this.pacer = undefined;
    this.serve(this.flows);
  };

  private tick(): void {
    const { meter } = this;
    this.serve(this.flows);
    const isWaitingForTime = this.producers.some(({ wakeAt }) => wakeAt < Infinity);
    if (this.state !== 'working' || isWaitingForTime || meter.now() - meter.lastProgress < this.load.timeoutMs) return;
    meter.tally.hasStalled = true;
    this.end();
  }

  private endOfMeasuring(): number {
    const { meter } = this;
    if (meter.tally.hasStalled) return Math.min(meter.until, meter.now());
    return meter.until < Infinity ? meter.until : meter.lastProgress;
  }

  private end(): void {
    this.state = 'over';
    this.ended.resolve();
  }

  private async destroy(): Promise<void> {
    this.state = 'over';
    clearTimeout(this.pacer);
    await Promise.all(this.wires.map((wire) => wire.destroy()));
  }
}
