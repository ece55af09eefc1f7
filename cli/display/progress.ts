import { createLogUpdate } from 'log-update';
import { note } from './output.js';
import { printable } from './text.js';

const TERMINAL_INTERVAL_MS = 250;
const LOG_INTERVAL_MS = 5000;

/** Says on standard error how long work is going: in one line that changes on a terminal, otherwise in a new one each time. */
export async function withProgress<Result>(describe: () => string, work: () => Promise<Result>): Promise<Result> {
  const line = process.stderr.isTTY ? createLogUpdate(process.stderr, { showCursor: true }) : null;
  const timer = line
    ? setInterval(() => line(printable(describe())), TERMINAL_INTERVAL_MS)
    : setInterval(() => note(describe()), LOG_INTERVAL_MS);
  try {
    return await work();
  } finally {
    clearInterval(timer);
    line?.clear();
  }
}
