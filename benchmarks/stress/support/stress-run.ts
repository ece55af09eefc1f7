import { setTimeout as sleep } from 'node:timers/promises';
import type { Overview } from '../../../model/admin/views.js';
import { GB, inMb, type Goal } from '../../support/benchmark.js';
import type { BrokerProcess } from '../../support/broker-process.js';
import type { BrokerFiles, Trial } from '../../support/trial.js';
import { Bystander } from './bystander.js';
import type { ResourceBudget, Observation } from './goals.js';

export const MEMORY_USAGE_64_MB =
  '<systemUsage><systemUsage><memoryUsage><memoryUsage limit="64 mb"/></memoryUsage></systemUsage></systemUsage>';

const POLL_MS = 250;
const MAX_WAIT_MS = 600_000;
/** A broker that uses this much memory is stopped before it exhausts the machine. */
const RUNAWAY_BYTES = 4 * GB;

/** One event at one size on one store. */
export class StressRun {
  readonly observations: Observation[] = [];
  /** The event's own goals, in addition to those for memory and the bystander. */
  readonly goals: Goal[] = [];
  private home: BrokerFiles | null = null;
  private running: BrokerProcess | null = null;

  constructor(
    readonly trial: Trial,
    readonly label: string,
    private readonly size: number,
    private readonly storeFlags: readonly string[],
  ) {}

  get broker(): BrokerProcess {
    if (this.running === null) throw new Error('no broker has been started');
    return this.running;
  }

  /** Scales the one count that grows with the event's size. Other counts use `trial.scaled`. */
  sized(count: number): number {
    return this.trial.scaled(count * this.size);
  }

  /** Takes the arguments of `Trial.newBrokerFiles`. A later start keeps the store, and uses the new configuration. */
  async start(elements: string = MEMORY_USAGE_64_MB, attributes: string = ''): Promise<BrokerProcess> {
    await this.stop();
    const home = this.trial.newBrokerFiles(elements, attributes);
    this.home = { ...home, dataFolder: (this.home ?? home).dataFolder };
    this.running = this.trial.launch(this.home, ['--admin', '127.0.0.1:0', ...this.storeFlags]);
    this.running.onMemorySample = (bytes) => {
      if (bytes > RUNAWAY_BYTES) this.trial.fail(new Error(`${this.label}: RssAnon passed ${inMb(RUNAWAY_BYTES)}`));
    };
    await this.running.ready;
    return this.running;
  }

  async stop(): Promise<void> {
    await this.running?.stop();
    this.running = null;
  }

  async api<Answer>(path: string, init?: RequestInit): Promise<Answer> {
    const response = await fetch(this.broker.adminUrl + path, init);
    if (!response.ok) throw new Error(`${path} gave ${await response.text()}`);
    return (response.status === 204 ? null : await response.json()) as Answer;
  }

  overview(): Promise<Overview> {
    return this.api('/api/overview');
  }

  /** Polls the API's overview. */
  async until(what: string, holds: (overview: Overview) => boolean | Promise<boolean>): Promise<void> {
    const deadline = performance.now() + MAX_WAIT_MS;
    while (!(await holds(await this.overview()))) {
      if (performance.now() > deadline) throw new Error(`${this.label}: gave up waiting until ${what}`);
      await sleep(POLL_MS);
    }
  }

  /** Watches the broker's memory and a bystander while `event` runs. `name` tells apart several events of one run. */
  async observe(allowance: ResourceBudget, event: () => Promise<unknown>, name?: string): Promise<void> {
    const { broker } = this;
    const anonymousBytesBefore = broker.resetPeak();
    const bystander = await Bystander.start(this.trial, broker);
    const memoryUsageLimit = (await this.overview()).usage.memory.limitBytes ?? Infinity;
    const began = performance.now();
    const seen = { seconds: NaN, peakReportedBytes: 0 };
    await Promise.all([
      event().then(() => (seen.seconds = (performance.now() - began) / 1000)),
      this.until('the event is over', ({ usage }) => {
        seen.peakReportedBytes = Math.max(seen.peakReportedBytes, usage.memory.usedBytes);
        return !Number.isNaN(seen.seconds);
      }),
    ]);
    const roundTrips = await bystander.stop();
    this.observations.push({
      ...seen,
      label: name === undefined ? this.label : `${name}, ${this.label}`,
      allowance,
      memoryUsageLimit,
      anonymousBytesBefore,
      peakAnonymousBytes: broker.peakAnonymousBytes,
      roundTrips,
    });
  }
}
