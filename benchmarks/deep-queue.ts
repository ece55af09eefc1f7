import { pathToFileURL } from 'node:url';
import type * as BrokerModule from '../broker/run-broker.js';
import type * as ConfigurationModule from '../config/configuration.js';
import { counted, boundedMemoryGoal, inMb, type Benchmark } from './support/benchmark.js';
import { Receiver, Sender, SMALL_BODY } from './support/sender-receiver.js';
import { diskSpaceOf, type BrokerFiles, type Trial } from './support/trial.js';

const QUEUE_NAME = 'DEEP';
const QUEUE = `/queue/${QUEUE_NAME}`;
const KILLS = 5;

export const deepQueue: Benchmark = {
  name: 'deep-queue',
  about: 'memory with 5 million persistent messages, and the time to the first of them after kill -9',
  async run(trial) {
    const shallow = await fillAndRestart(trial, trial.scaled(20_000));
    const deep = await fillAndRestart(trial, trial.scaled(5_000_000));
    const ratio = deep.firstDelivery / shallow.firstDelivery;
    return {
      rows: [shallow, deep].map(({ stored, rate, diskBytes, firstDelivery, depth }) => ({
        messages: counted(stored),
        'stored a second': counted(rate),
        'on disk': inMb(diskBytes),
        [`start to first delivery (median of ${KILLS})`]: `${counted(firstDelivery)} ms`,
        'depth at the start': counted(depth),
      })),
      goals: [
        {
          goal: 'the deep queue delivers within twice the time',
          measured: `${ratio.toFixed(2)} times`,
          met: ratio <= 2,
        },
        { goal: 'the depth is exact at once', measured: counted(deep.depth), met: deep.depth === deep.stored },
        boundedMemoryGoal(trial),
      ],
    };
  },
};

type Figures = Readonly<Record<'stored' | 'rate' | 'diskBytes' | 'firstDelivery' | 'depth', number>>;

async function fillAndRestart(trial: Trial, stored: number): Promise<Figures> {
  const home = trial.newBrokerFiles();
  const broker = await trial.start(home);
  const sender = await Sender.open(broker, { destination: QUEUE, bodyBytes: SMALL_BODY, persistent: true });
  const began = performance.now();
  await sender.send(stored);
  const rate = (stored * 1000) / (performance.now() - began);
  await broker.kill();

  const times: number[] = [];
  while (times.length < KILLS) times.push(await timeFirstDelivery(trial, home));
  const firstDelivery = times.toSorted((a, b) => a - b)[Math.floor(KILLS / 2)] ?? NaN;
  const depth = await depthAtStart(trial, home);
  if (depth !== stored) throw new Error(`${stored} messages were stored, but the depth after a restart is ${depth}`);
  return { stored, rate, diskBytes: diskSpaceOf(home), firstDelivery, depth };
}

/** Nothing is acknowledged, so each start finds the same queue. */
async function timeFirstDelivery(trial: Trial, home: BrokerFiles): Promise<number> {
  const began = performance.now();
  const broker = await trial.start(home);
  const receiver = await Receiver.open(broker, QUEUE, { ack: 'client' });
  await receiver.waitForCount(1);
  const time = performance.now() - began;
  await broker.kill();
  return time;
}

/** Starts the measured build in this process, so that the queue's depth can be read directly. */
async function depthAtStart({ options }: Trial, { configFile, dataFolder }: BrokerFiles): Promise<number> {
  const inBuild = (path: string): string => new URL(path, pathToFileURL(options.broker)).href;
  const { runBroker } = (await import(inBuild('../broker/run-broker.js'))) as typeof BrokerModule;
  const { loadConfiguration } = (await import(inBuild('../config/configuration.js'))) as typeof ConfigurationModule;
  const { settings } = loadConfiguration(configFile);
  const broker = await runBroker({ settings, dataFolder, workers: options.workers, log: () => {} });
  const { shards } = await broker.statistics().finally(() => broker.stop());
  const queue = shards
    .flatMap((shard) => shard.actors)
    .filter((report) => report.kind === 'backlog')
    .find((report) => report.destination === `queue://${QUEUE_NAME}`);
  return queue === undefined ? 0 : queue.waiting + queue.inFlight;
}
