import { counted, inMicroseconds, KB, MB, sizeLabel, type Benchmark } from './support/benchmark.js';
import { measureLoad } from './support/checked-load.js';

const SIZES = [16, 256, 4 * KB, 64 * KB, MB];
const WAYS = [
  ['OpenWire', 'openwire', {}],
  ['STOMP', 'stomp', {}],
  ['OpenWire, persistent', 'openwire', { persistent: true, send: 'async' }],
] as const;

export const sizes: Benchmark = {
  name: 'sizes',
  about: 'one queue, with bodies from 16 B to 1 MB',
  async run(trial) {
    const broker = await trial.start();
    const rows: Record<string, string>[] = [];
    const rates = new Map<string, Record<string, number>>();
    const volumes = new Map<string, Record<string, number>>();
    for (const size of SIZES) {
      const body = sizeLabel(size);
      for (const [way, protocol, shape] of WAYS) {
        const { rate, cpu, report } = await measureLoad(trial, broker, protocol, { ...shape, size });
        const volume = (rate * size) / MB;
        rates.set(body, { ...rates.get(body), [way]: rate });
        volumes.set(body, { ...volumes.get(body), [way]: volume });
        rows.push({
          body,
          way,
          'a second': counted(rate),
          'MB a second': volume.toFixed(1),
          "broker's CPU for each": inMicroseconds(cpu),
          'load busy': `${counted(report.generatorBusy * 100)}%`,
        });
      }
    }
    const charts = [
      { name: 'sizes-messages', title: 'Messages a second through one queue, by size', groups: rates },
      { name: 'sizes-bytes', title: 'MB a second through one queue, by size', groups: volumes },
    ];
    return { rows, goals: [], charts };
  },
};
