import { setTimeout as sleep } from 'node:timers/promises';
import { KB } from '../support/benchmark.js';
import { sendEach } from './support/setup.js';
import { stressBenchmark } from './support/stress-benchmark.js';
import { MEMORY_USAGE_64_MB } from './support/stress-run.js';

const QUEUES = 100;
const DUE_AFTER_MS_PER_JOB = 0.2;

export const dueJobs = stressBenchmark({
  name: 'due-jobs',
  about: '100,000 scheduled messages of 1 KB, half of them persistent, fall due at once',
  async run(run) {
    const jobs = run.sized(100_000);
    const broker = await run.start(MEMORY_USAGE_64_MB, 'schedulerSupport="true"');
    const due = Date.now() + jobs * DUE_AFTER_MS_PER_JOB;
    await sendEach(broker, jobs, KB, (number) => ({
      destination: `/queue/reminders.${number % QUEUES}`,
      persistent: String(number < jobs / 2),
      AMQ_SCHEDULED_DELAY: Math.max(1, Math.ceil(due - Date.now())),
    }));
    await sleep(Math.max(0, due - Date.now() - 1000));
    await run.observe({ destinations: QUEUES }, () =>
      run.until('all have fired', ({ totals }) => totals.depth >= jobs),
    );
  },
});
