// Prometheus's text format. Client libraries keep an object for each series, and with tens of thousands of queues that
// alone takes longer than a whole scrape may. Here the figures go straight from the broker's views to text.
import { setImmediate as nextTurn } from 'node:timers/promises';

export const CONTENT_TYPE = 'text/plain; version=0.0.4; charset=utf-8';

const PREFIX = 'millrace_';
const CHUNK_CHARACTERS = 64 * 1024;
const ESCAPES: Readonly<Record<string, string>> = { '\\': '\\\\', '"': '\\"', '\n': '\\n' };

/** `labels` is a result of `labelsOf`. Only a histogram's samples have a suffix. */
export type Sample = readonly [labels: string, value: number, suffix?: string];

export interface MetricFamily {
  readonly name: string;
  readonly type: 'gauge' | 'counter' | 'histogram';
  readonly help: string;
  readonly samples: Iterable<Sample>;
}

export function labelsOf(labels: Readonly<Record<string, string>>): string {
  return Object.entries(labels)
    .map(([name, value]) => `${name}="${value.replaceAll(/[\\"\n]/g, (character) => ESCAPES[character] ?? '')}"`)
    .join(',');
}

/** By Prometheus's convention, the name tells a counter from a gauge. */
export function family(name: string, help: string, samples: Iterable<Sample> | number): MetricFamily {
  const type = name.endsWith('_total') ? 'counter' : 'gauge';
  return { name, type, help, samples: typeof samples === 'number' ? [['', samples]] : samples };
}

/** Renders in chunks, so that the whole text is never in memory. */
export async function* renderMetrics(families: Iterable<MetricFamily>): AsyncGenerator<string> {
  let text = '';
  for (const { name: shortName, type, help, samples } of families) {
    const name = PREFIX + shortName;
    text += `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n`;
    for (const [labels, value, suffix = ''] of samples) {
      text += labels === '' ? `${name}${suffix} ${value}\n` : `${name}${suffix}{${labels}} ${value}\n`;
      if (text.length < CHUNK_CHARACTERS) continue;
      yield text;
      text = '';
      // A fast reader never makes the stream wait, and health checks share this thread.
      await nextTurn();
    }
  }
  yield text;
}
