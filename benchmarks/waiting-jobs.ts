import { counted, boundedMemoryGoal, inMb, type Benchmark } from './support/benchmark.js';
import { Sender, SMALL_BODY } from './support/sender-receiver.js';
import type { Trial } from './support/trial.js';

const A_DAY_MS = 86_400_000;
const STARTS = 5;
const FLAT = 1.5;

export const waitingJobs: Benchmark = {
  name: 'waiting-jobs',
  about: 'start-up time and memory with 1 million scheduled messages waiting',
  async run(trial) {
    const few = await startWith(trial, 1);
    const many = await startWith(trial, trial.scaled(1_000_000));
    return {
      rows: [few, many].map(({ jobs, milliseconds, bytes }) => ({
        jobs: counted(jobs),
        [`start (median of ${STARTS})`]: `${counted(milliseconds)} ms`,
        'memory by then': inMb(bytes),
      })),
      goals: [
        flat('the start takes about as long', many.milliseconds / few.milliseconds),
        flat('and about as much memory', many.bytes / few.bytes),
        boundedMemoryGoal(trial),
      ],
    };
  },
};

function flat(goal: string, ratio: number): { goal: string; measured: string; met: boolean } {
  return { goal, measured: `${ratio.toFixed(2)} times`, met: ratio <= FLAT };
}

async function startWith(trial: Trial, jobs: number): Promise<Record<'jobs' | 'milliseconds' | 'bytes', number>> {
  const home = trial.newBrokerFiles('', 'schedulerSupport="true"');
  const filling = await trial.start(home);
  const traffic = { destination: '/queue/LATER', bodyBytes: SMALL_BODY, headers: { AMQ_SCHEDULED_DELAY: A_DAY_MS } };
  await (await Sender.open(filling, traffic)).send(jobs);
  await filling.stop();
  const starts: { milliseconds: number; bytes: number }[] = [];
  while (starts.length < STARTS) {
    const began = performance.now();
    const broker = await trial.start(home);
    starts.push({ milliseconds: performance.now() - began, bytes: broker.peakAnonymousBytes });
    await broker.stop();
  }
  const median = starts.toSorted((a, b) => a.milliseconds - b.milliseconds)[Math.floor(STARTS / 2)];
  return { jobs, milliseconds: median?.milliseconds ?? NaN, bytes: median?.bytes ?? NaN };
}
