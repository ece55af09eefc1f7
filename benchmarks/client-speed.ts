import { counted, inMicroseconds, medianOf, type Benchmark, type Goal } from './support/benchmark.js';
import { millraceClient, stompitClient, type ClientLibrary, type ClientWorkload } from './support/client-libraries.js';
import type { Trial } from './support/trial.js';

const MESSAGES = 200_000;
const ROUNDS = 5;
const GOAL_RATIO = 2;

const PHASES = ['send', 'consume'] as const;
type Phase = (typeof PHASES)[number];

/**
 * `cpu` is the client's time in microseconds per message, which tells the libraries apart even when the broker is the
 * bottleneck.
 */
type Round = Record<Phase, { rate: number; cpu: number }>;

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
        const median = (rounds: Round[], figure: 'rate' | 'cpu'): number =>
          medianOf(rounds.map((round) => round[phase][figure]));
        const [own, other] = [median(ours, 'rate'), median(theirs, 'rate')];
        rows.push({
          'messages a second': work,
          'millrace/client': counted(own),
          stompit: counted(other),
          "the clients' CPU for each": [ours, theirs]
            .map((rounds) => inMicroseconds(median(rounds, 'cpu')))
            .join(' against '),
        });
        goals.push({
          goal: `${work}: at least ${GOAL_RATIO} times stompit`,
          measured: `${(own / other).toFixed(2)} times`,
          met: own >= other * GOAL_RATIO,
        });
      }
      const [own, other] = [medianOf(ours.map(overallRateOf)), medianOf(theirs.map(overallRateOf))];
      rows.push({
        'messages a second': `both, ${persistent ? 'persistent' : 'non-persistent'}`,
        'millrace/client': counted(own),
        stompit: counted(other),
      });
    }
    return { rows, goals };
  },
};

/** The rate of sending all the messages and then consuming them. */
function overallRateOf({ send, consume }: Round): number {
  return 1 / (1 / send.rate + 1 / consume.rate);
}

/** The two libraries take turns on one broker. The first round only warms up. */
async function measure(trial: Trial, persistent: boolean): Promise<[ours: Round[], theirs: Round[]]> {
  const broker = await trial.start();
  const job: ClientWorkload = { broker, persistent, count: trial.scaled(MESSAGES) };
  const ours: Round[] = [];
  const theirs: Round[] = [];
  for (let round = 0; round <= ROUNDS; round++) {
    ours.push(await roundOf(millraceClient, job));
    theirs.push(await roundOf(stompitClient, job));
  }
  await broker.kill();
  return [ours.slice(1), theirs.slice(1)];
}

async function roundOf(library: ClientLibrary, job: ClientWorkload): Promise<Round> {
  const time = async (phase: Phase): Promise<Round[Phase]> => {
    const [start, cpuBefore] = [performance.now(), process.cpuUsage()];
    await library[phase](job);
    const { user, system } = process.cpuUsage(cpuBefore);
    return { rate: job.count / ((performance.now() - start) / 1000), cpu: (user + system) / job.count };
  };
  return { send: await time('send'), consume: await time('consume') };
}
