import { counted, type Benchmark, type Goal } from './support/benchmark.js';
import { millraceClient, stompitClient, type Contender, type Job } from './support/contenders.js';
import type { Trial } from './support/trial.js';

const MESSAGES = 100_000;
const ROUNDS = 3;
const GOAL_RATIO = 2;

const PHASES = ['send', 'consume'] as const;
type Rates = Record<(typeof PHASES)[number], number>;

export const clientSpeed: Benchmark = {
  name: 'client-speed',
  about: 'millrace/client against stompit, sending and consuming 256-byte messages',
  async run(trial) {
    const rows: Record<string, string>[] = [];
    const goals: Goal[] = [];
    for (const persistent of [true, false]) {
      const [ours, theirs] = await measure(trial, persistent);
      for (const phase of PHASES) {
        const work = `${phase} ${persistent ? 'persistent' : 'non-persistent'}`;
        const [own = NaN, other = NaN] = [ours, theirs].map((rounds) => medianOf(rounds.map((rates) => rates[phase])));
        rows.push({ 'messages a second': work, 'millrace/client': counted(own), stompit: counted(other) });
        goals.push({
          goal: `${work}: at least ${GOAL_RATIO} times stompit`,
          measured: `${(own / other).toFixed(2)} times`,
          met: own >= other * GOAL_RATIO,
        });
      }
    }
    return { rows, goals };
  },
};

/** They take turns on one broker. The first round only warms up. */
async function measure(trial: Trial, persistent: boolean): Promise<[ours: Rates[], theirs: Rates[]]> {
  const broker = await trial.start();
  const job: Job = { broker, persistent, count: trial.scaled(MESSAGES) };
  const ours: Rates[] = [];
  const theirs: Rates[] = [];
  for (let round = 0; round <= ROUNDS; round++) {
    ours.push(await ratesOf(millraceClient, job));
    theirs.push(await ratesOf(stompitClient, job));
  }
  await broker.kill();
  return [ours.slice(1), theirs.slice(1)];
}

async function ratesOf(contender: Contender, job: Job): Promise<Rates> {
  const rates: Rates = { send: 0, consume: 0 };
  for (const phase of PHASES) {
    const start = performance.now();
    await contender[phase](job);
    rates[phase] = job.count / ((performance.now() - start) / 1000);
  }
  return rates;
}

function medianOf(values: readonly number[]): number | undefined {
  return values.toSorted((one, other) => one - other)[values.length >> 1];
}
