// Loaded into each test file's process, which it kills if that hangs. It watches from a thread of its own because
// --test-timeout, on newer Nodes, catches neither an endless loop nor a handle that is left open.
import { writeSync } from 'node:fs';
import { isMainThread, Worker, workerData } from 'node:worker_threads';

const SECONDS_FOR_EACH_FILE = Number(process.env.TEST_FILE_SECONDS ?? 600);
const STDERR = 2;

if (isMainThread && process.env.NODE_TEST_CONTEXT !== undefined) {
  new Worker(new URL(import.meta.url), { execArgv: [], workerData: import.meta.url }).unref();
} else if (workerData === import.meta.url) {
  setTimeout(() => {
    writeSync(STDERR, `This test file has not ended after ${SECONDS_FOR_EACH_FILE} s, and is killed.\n`);
    process.kill(process.pid, 'SIGKILL');
  }, SECONDS_FOR_EACH_FILE * 1000);
}
