import { counted, inMicroseconds, type Benchmark } from './support/benchmark.js';
import type { Chart } from './support/chart.js';
import { measureLoad, type LoadOverrides } from './support/checked-load.js';

/** By default each message is acknowledged individually, as the Java client does. */
const LIKE_JAVA: LoadOverrides = { ack: 'each' };

const EXPERIMENTS: Readonly<Record<string, Readonly<Record<string, LoadOverrides>>>> = {
  prefetch: Object.fromEntries([1, 10, 100, 1000].map((prefetch) => [`prefetch ${prefetch}`, { prefetch }])),
  'asynchronous-sends': {
    'persistent, synchronous': { persistent: true, send: 'sync' },
    'persistent, synchronous, 16 producers': { persistent: true, send: 'sync', producers: 16 },
    'persistent, asynchronous': { persistent: true, send: 'async' },
    'non-persistent, synchronous': { send: 'sync' },
    'non-persistent, asynchronous': { send: 'async' },
  },
  'optimize-acknowledge': {
    'non-persistent, each acknowledged': {},
    'non-persistent, optimizeAcknowledge': { ack: 'optimized' },
    'persistent, each acknowledged': { persistent: true, send: 'async' },
    'persistent, optimizeAcknowledge': { persistent: true, send: 'async', ack: 'optimized' },
  },
  'dispatch-async': {
    'dispatchAsync=true': { dispatchAsync: true },
    'dispatchAsync=false': { dispatchAsync: false },
    'dispatchAsync=true, one at a time': { dispatchAsync: true, window: 1 },
    'dispatchAsync=false, one at a time': { dispatchAsync: false, window: 1 },
  },
};

export const clientOptions: Benchmark = {
  name: 'client-options',
  about: 'the effect of prefetch, asynchronous sends, optimizeAcknowledge and dispatchAsync, over OpenWire',
  async run(trial) {
    const broker = await trial.start();
    const rows: Record<string, string>[] = [];
    const charts: Chart[] = [];
    // Warm up, so that the first setting does not pay for JIT compilation.
    await measureLoad(trial, broker, 'openwire', LIKE_JAVA);
    for (const [name, settings] of Object.entries(EXPERIMENTS)) {
      const groups = new Map<string, { rate: number }>();
      for (const [setting, shape] of Object.entries(settings)) {
        const { rate, cpu, report } = await measureLoad(trial, broker, 'openwire', { ...LIKE_JAVA, ...shape });
        groups.set(setting, { rate });
        rows.push({
          setting,
          'a second': counted(rate),
          "broker's CPU for each": inMicroseconds(cpu),
          'median time under way': `${counted(report.received.latencyMicroseconds?.p50 ?? NaN)} µs`,
          'load busy': `${counted(report.generatorBusy * 100)}%`,
        });
      }
      charts.push({ name, title: 'Messages a second through one queue', groups });
    }
    return { rows, goals: [], charts };
  },
};
