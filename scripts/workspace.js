// Installing and building. These scripts are JavaScript because they run before anything is installed or compiled.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const ROOT = join(import.meta.dirname, '..');
export const DIST = join(ROOT, 'dist');
export const BIN = join(DIST, 'cli', 'main.js');

/** @typedef {'tsconfig.json' | 'tsconfig.product.json'} Project */
const EVERYTHING = 'tsconfig.json';
const PRODUCT = 'tsconfig.product.json';
const BUNDLERS = ['scripts/bundle-console.js', 'scripts/bundle-threads.js'];
const STAMP = join(DIST, 'build.stamp');

/**
 * Standard output is kept for the broker's log.
 * @type {import('node:child_process').StdioOptions}
 */
const TO_STDERR = ['ignore', 2, 2];

/**
 * Leaves dist/ with the broker as its sources now are.
 * @returns {void}
 */
export function buildProduct() {
  build(PRODUCT, [PRODUCT]);
}

/**
 * The same, with tests, benchmarks and scripts.
 * @returns {void}
 */
export function buildEverything() {
  build(EVERYTHING, [EVERYTHING, PRODUCT]);
}

/**
 * @param {Project} project
 * @param {Project[]} covered The projects that are up to date once this one is.
 * @returns {void}
 */
function build(project, covered) {
  const isCurrent = existsSync(STAMP) && readFileSync(STAMP, 'utf8').includes(fingerprint(project));
  install(!isCurrent || project === EVERYTHING);
  if (isCurrent) return;

  console.error('Building…');
  const fingerprints = covered.map(fingerprint);
  // The compiler would leave the output of deleted sources behind, old tests included.
  rmSync(DIST, { recursive: true, force: true });
  const compiler = join(ROOT, 'node_modules', 'typescript', 'bin', 'tsc');
  // Checking types takes most of the time, and has a command of its own.
  exitIfFailed(
    spawnSync(process.execPath, [compiler, '--project', project, '--noCheck'], { cwd: ROOT, stdio: TO_STDERR }),
  );
  for (const bundler of BUNDLERS)
    exitIfFailed(spawnSync(process.execPath, [join(ROOT, bundler)], { stdio: TO_STDERR }));
  chmodSync(BIN, 0o755);
  writeFileSync(STAMP, fingerprints.join('\n'));
}

/**
 * A hash of all that the build of `project` depends on.
 * @param {Project} project
 * @returns {string}
 */
function fingerprint(project) {
  /** @type {{ include: string[] }} */
  const { include } = readJson(project);
  const sources = include
    .filter((folder) => existsSync(join(ROOT, folder)))
    .flatMap((folder) => filesIn(join(ROOT, folder)))
    .filter((file) => /\.([jt]s|tsx|css|html|svg|json)$/.test(file));
  const settings = [EVERYTHING, PRODUCT, ...BUNDLERS, 'scripts/licences.js', 'package-lock.json'].map((file) =>
    join(ROOT, file),
  );
  const hash = createHash('sha256').update(project);
  for (const file of [...settings, ...sources]) hash.update(file.slice(ROOT.length)).update(readFileSync(file));
  return hash.digest('hex');
}

/**
 * Runs `npm ci`, unless what the lockfile asks for is there already.
 * @param {boolean} withTools Whether the development dependencies are needed too.
 * @returns {void}
 */
function install(withTools) {
  /** @type {{ packages: Record<string, { version: string, dev?: boolean, optional?: boolean, devOptional?: boolean }> }} */
  const { packages } = readJson('package-lock.json');
  const isInstalled = Object.entries(packages).every(([folder, { version, dev, optional, devOptional }]) => {
    if (folder === '' || optional || devOptional || (dev && !withTools)) return true;
    const manifest = join(folder, 'package.json');
    return existsSync(join(ROOT, manifest)) && readJson(manifest).version === version;
  });
  if (isInstalled) return;

  console.error('Installing dependencies…');
  // No dependency needs its install script, and the project's own would start this one again.
  // The other flags undo what an npm command around this one may have put in the environment.
  const command = 'npm ci --ignore-scripts --no-audit --no-fund --include=dev --no-global --no-dry-run';
  exitIfFailed(spawnSync(command, { cwd: ROOT, shell: true, stdio: TO_STDERR }));
}

/**
 * @param {string} folder
 * @returns {string[]}
 */
export function filesIn(folder) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .toSorted();
}

/**
 * @param {import('node:child_process').SpawnSyncReturns<unknown>} result
 * @returns {void}
 */
export function exitIfFailed({ error, status }) {
  if (error !== undefined) throw error;
  if (status !== 0) process.exit(status ?? 1);
}

/**
 * @template {object} [Shape={ version: string }]
 * @param {string} file
 * @returns {Shape}
 */
export function readJson(file) {
  // oxlint-disable-next-line typescript/no-unsafe-return -- only the project's own manifests are read
  return JSON.parse(readFileSync(join(ROOT, file), 'utf8'));
}
