import { setTimeout as sleep } from 'node:timers/promises';
import { counted, inMb, type Benchmark } from './support/benchmark.js';
import type { BrokerProcess } from './support/broker-process.js';
import { Receiver, Sender, SMALL_BODY } from './support/sender-receiver.js';
import { frameOf } from './support/stomp-client.js';

const QUEUES = 25_000;
const SCRAPE_PERIOD_MS = 5000;
/** Periods with and without a scrape alternate, so that drift in the machine's speed affects both. */
const PERIOD_PAIRS = 8;
const REPEATS = 10;
const BATCH = 20_000;

const MAX_ANSWER_MS = 1000;
const MAX_LOSS = 0.1;

const FIRST = 'shop.orders.0';
/** The requests of the console's pages, followed by an autoscaler's. */
const CALLS = [
  '/api/overview',
  '/api/threads',
  '/api/destinations?sort=-depth&limit=50',
  '/api/destinations?search=orders.12&limit=50',
  `/api/destinations/${FIRST}/diagnosis`,
  `/api/destinations/${FIRST}/messages`,
  `/api/jolokia/read/org.apache.activemq:type=Broker,brokerName=localhost,destinationType=Queue,destinationName=${FIRST}/QueueSize`,
];

export const manyQueues: Benchmark = {
  name: 'many-queues',
  about: 'a scrape, the API, and the throughput that scraping costs, with 25,000 queues',
  async run(trial) {
    const broker = await trial.start(trial.newBrokerFiles(), ['--admin', '127.0.0.1:0']);
    const queues = trial.scaled(QUEUES);
    await fillQueues(broker, queues);
    const scrape = await measure(broker, '/metrics');
    const calls = [];
    for (const path of CALLS) calls.push(await measure(broker, path));
    const text = await (await fetch(`${broker.adminUrl}/metrics`)).text();
    const shown = text.match(/^millrace_destination_depth\{.*"shop\.orders\.\d+"\} 1$/gm)?.length ?? 0;
    if (shown !== queues) throw new Error(`a scrape shows ${shown} of the ${queues} queues`);

    const { alone, scraped } = await compareRates(broker, trial.scaled(PERIOD_PAIRS));
    const loss = 1 - scraped / alone;
    const slowestCall = Math.max(...calls.map(({ slowestMs }) => slowestMs));
    return {
      rows: [scrape, ...calls].map(({ path, medianMs, slowestMs, bytes }) => ({
        request: path.replace(/org\.apache.*\//, '…/'),
        median: inMs(medianMs),
        slowest: inMs(slowestMs),
        size: inMb(bytes),
      })),
      goals: [
        {
          goal: `every scrape of ${counted(queues)} queues takes under ${inMs(MAX_ANSWER_MS)}`,
          measured: inMs(scrape.slowestMs),
          met: scrape.slowestMs < MAX_ANSWER_MS,
        },
        { goal: 'so does every other request', measured: inMs(slowestCall), met: slowestCall < MAX_ANSWER_MS },
        {
          goal: `a scrape every ${SCRAPE_PERIOD_MS / 1000} s costs under ${MAX_LOSS * 100}% of the throughput`,
          measured: `${(loss * 100).toFixed(1)}%: ${counted(scraped)} a second against ${counted(alone)}`,
          met: loss < MAX_LOSS,
        },
      ],
    };
  },
};

interface Timing {
  readonly path: string;
  readonly medianMs: number;
  readonly slowestMs: number;
  readonly bytes: number;
}

/** Each queue gets one persistent message, so that it has an oldest message to report. */
async function fillQueues(broker: BrokerProcess, count: number): Promise<void> {
  const client = await broker.connect();
  for (let id = 0; id < count; id++) {
    client.writeRequest(
      frameOf('SEND', { destination: `/queue/shop.orders.${id}`, persistent: 'true', receipt: id }, 'order'),
    );
    await client.waitForReceipts(500);
  }
  await client.waitForReceipts();
  // The first request loads the routes.
  await download(broker, '/readyz');
}

async function measure(broker: BrokerProcess, path: string): Promise<Timing> {
  const times: number[] = [];
  let bytes = 0;
  while (times.length < REPEATS) {
    const started = performance.now();
    bytes = await download(broker, path);
    times.push(performance.now() - started);
  }
  const medianMs = times.toSorted((a, b) => a - b)[REPEATS / 2] ?? NaN;
  return { path, medianMs, slowestMs: Math.max(...times), bytes };
}

async function download(broker: BrokerProcess, path: string): Promise<number> {
  const response = await fetch(broker.adminUrl + path);
  if (!response.ok) throw new Error(`${path} gave ${await response.text()}`);
  let bytes = 0;
  for await (const chunk of response.body as AsyncIterable<Uint8Array>) bytes += chunk.length;
  return bytes;
}

/** Measures the peak message rate through one more queue, with and without scraping. */
async function compareRates(broker: BrokerProcess, pairs: number): Promise<{ alone: number; scraped: number }> {
  const destination = '/queue/BUSY';
  const receiver = await Receiver.open(broker, destination);
  const sender = await Sender.open(broker, { destination, bodyBytes: SMALL_BODY });
  async function rateDuring(work: Promise<unknown>): Promise<number> {
    const period = { isOver: false, began: performance.now(), sentBefore: sender.sent };
    const ending = Promise.allSettled([work, sleep(SCRAPE_PERIOD_MS)]).then(() => (period.isOver = true));
    while (!period.isOver) await sender.send(BATCH, receiver);
    await Promise.all([work, ending]);
    return ((sender.sent - period.sentBefore) * 1000) / (performance.now() - period.began);
  }
  // To warm up.
  await rateDuring(Promise.resolve());
  const rates = { alone: 0, scraped: 0 };
  for (let pair = 0; pair < pairs; pair++) {
    rates.alone += (await rateDuring(Promise.resolve())) / pairs;
    rates.scraped += (await rateDuring(download(broker, '/metrics'))) / pairs;
  }
  return rates;
}

function inMs(milliseconds: number): string {
  return `${counted(milliseconds)} ms`;
}
