/** Goals are factors over ActiveMQ: `rateGoal` times its rate, and `cpuGoal` times less CPU per message. */
export interface Scenario {
  readonly name: string;
  readonly rateGoal?: number;
  readonly cpuGoal?: number;
  /** If this is absent, JmsLoad.java runs the scenario. */
  readonly thin?: ThinLoadOptions;
}

/** With no consumers the messages are persistent, and their receipts are counted. */
export interface ThinLoadOptions {
  readonly kind: 'queue' | 'topic';
  readonly destinations: number;
  readonly consumers: number;
}

export interface ScenarioResult {
  readonly name: string;
  readonly rate: number;
  readonly cpuUs: number;
  readonly p50Us?: number;
  readonly p99Us?: number;
}

export interface Timing {
  readonly warmUpMs: number;
  readonly measuredMs: number;
}

export const THIN_STORE: ThinLoadOptions = { kind: 'queue', destinations: 1, consumers: 0 };

export const SCENARIOS: readonly Scenario[] = [
  { name: 'jms-queue', rateGoal: 1.3, cpuGoal: 2 },
  { name: 'jms-fanout', rateGoal: 1.3, cpuGoal: 2 },
  { name: 'jms-store-1', rateGoal: 1 },
  { name: 'jms-durable-16', rateGoal: 2, cpuGoal: 2 },
  { name: 'jms-transacted', rateGoal: 2, cpuGoal: 2 },
  { name: 'jms-round-trip' },
  { name: 'thin-queue', rateGoal: 4, cpuGoal: 4, thin: { kind: 'queue', destinations: 1, consumers: 1 } },
  { name: 'thin-8-queues', rateGoal: 3, cpuGoal: 4, thin: { kind: 'queue', destinations: 8, consumers: 1 } },
  { name: 'thin-fanout', rateGoal: 4, cpuGoal: 4, thin: { kind: 'topic', destinations: 1, consumers: 8 } },
  { name: 'thin-store', rateGoal: 50, thin: THIN_STORE },
];
