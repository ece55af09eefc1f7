import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { messageOf } from '../model/errors.js';
import { clientSpeed } from './client-speed.js';
import { deepQueue } from './deep-queue.js';
import { fileCursor } from './file-cursor.js';
import { idleConsumers } from './idle-consumers.js';
import { manyQueues } from './many-queues.js';
import { messageGroups } from './message-groups.js';
import { offlineDurables } from './offline-durables.js';
import { slowSubscriber } from './slow-subscriber.js';
import { storeReuse } from './store-reuse.js';
import { testBroker } from './test-broker.js';
import type { Benchmark, Result } from './support/benchmark.js';
import { Trial, type TrialOptions } from './support/trial.js';

const BENCHMARKS = [
  idleConsumers,
  messageGroups,
  slowSubscriber,
  deepQueue,
  fileCursor,
  offlineDurables,
  storeReuse,
  manyQueues,
  testBroker,
  clientSpeed,
];
const MAX_DEFAULT_WORKERS = 4;

function parseScale(text: string): number {
  const scale = Number(text);
  if (!(scale > 0 && scale <= 1)) throw new InvalidArgumentError('It must be above 0, and at most 1.');
  return scale;
}

function printTable(rows: readonly (readonly string[])[]): void {
  const widthOf = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  for (const row of rows)
    console.log(`  ${row.map((cell, column) => cell.padEnd(widthOf(column))).join('   ')}`.trimEnd());
}

function printResult({ rows, goals }: Result): void {
  printTable([Object.keys(rows[0] ?? {}), ...rows.map((row) => Object.values(row))]);
  console.log();
  printTable(goals.map(({ goal, measured, met }) => [met ? 'met' : 'NOT MET', goal, measured]));
}

/** Resolves to whether it ran to its end. */
async function run(benchmark: Benchmark, options: TrialOptions, interrupted: Promise<never>): Promise<boolean> {
  console.log(`\n${benchmark.name}: ${benchmark.about} (scale ${options.scale}, workers ${options.workers})\n`);
  const trial = new Trial(options);
  try {
    printResult(await Promise.race([benchmark.run(trial), trial.failure, interrupted]));
    return true;
  } catch (error) {
    console.error(`${benchmark.name} failed: ${messageOf(error)}`);
    return false;
  } finally {
    await trial.cleanUp();
  }
}

const program = new Command('npm run bench --')
  .description(
    'Measures a real broker process over loopback. It needs Linux, since it reads CPU time and memory from /proc.',
  )
  .addArgument(
    new Argument('[names...]', 'the benchmarks to run').choices([...BENCHMARKS.map(({ name }) => name), 'all']),
  )
  .option('--scale <share>', 'a share of the full size, for a quick trial; the goals are set for 1', parseScale, 1)
  .option('--workers <n>', "the broker's worker threads", Number, Math.min(availableParallelism(), MAX_DEFAULT_WORKERS))
  .option(
    '--broker <file>',
    'the cli/main.js of the build to measure',
    join(import.meta.dirname, '..', 'cli', 'main.js'),
  )
  .parse();

if (program.args.length === 0) {
  console.log('Name the benchmarks to run, or "all"; --help lists the options. They need Linux.\n');
  printTable(BENCHMARKS.map(({ name, about }) => [name, about]));
} else {
  if (process.platform !== 'linux')
    program.error('The benchmarks need Linux: they read CPU time and memory from /proc.');
  const interrupted = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]).then(() =>
    Promise.reject(new Error('interrupted')),
  );
  for (const benchmark of BENCHMARKS.filter(
    ({ name }) => program.args.includes(name) || program.args.includes('all'),
  )) {
    if (!(await run(benchmark, program.opts<TrialOptions>(), interrupted))) process.exit(1);
  }
}
