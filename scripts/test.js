// Runs the tests whose path holds any of the arguments, or all of them: npm test -- config workers/ring
// With --browser it runs those that need Chromium instead, and with --postgres those that need PostgreSQL.
import { spawnSync } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { join, normalize, relative } from 'node:path';
import { buildEverything, DIST, exitIfFailed, filesIn, ROOT } from './workspace.js';

buildEverything();

const words = process.argv.slice(2);
const kind = words.find((word) => word === '--browser' || word === '--postgres');
const ending = `.${kind?.slice(2) ?? 'test'}.js`;
const filters = words.filter((word) => word !== kind).map((filter) => normalize(filter).replace(/\.ts$/, '.js'));
const files = filesIn(join(DIST, 'tests'))
  .map((file) => relative(ROOT, file))
  .filter((file) => file.endsWith(ending))
  .filter((file) => filters.length === 0 || filters.some((filter) => file.includes(filter)));
if (files.length === 0) {
  console.error(`No test file's path holds ${filters.join(' or ')}`);
  process.exit(1);
}

const flags = ['--test', '--test-reporter=spec', `--import=${import.meta.resolve('./test-watchdog.js')}`];
// Leases run in real time. Other tests wait a good deal, so Node's default of leaving one core idle only costs time.
flags.push(`--test-concurrency=${kind === '--postgres' ? 1 : availableParallelism()}`);
exitIfFailed(spawnSync(process.execPath, [...flags, ...files], { cwd: ROOT, stdio: 'inherit' }));
