import { createLogUpdate } from 'log-update';
import { printNotice } from './output.js';
import { printable } from './text.js';

const TERMINAL_INTERVAL_MS = 250;
const LOG_INTERVAL_MS = 5000;

/** Shows the progress of long work on standard error: in one changing line on a terminal, and otherwise in new lines. */
export async function withProgress<Result>(describe: () => string, work: () => Promise<Result>): Promise<Result> {
  const line = process.stderr.isTTY ? createLogUpdate(process.stderr, { showCursor: true }) : null;
  let last = '';
  const noteChange = (): void => {
    const text = describe();
    if (text !== last) printNotice(text);
    last = text;
  };
  const timer = line
    ? setInterval(() => line(printable(describe())), TERMINAL_INTERVAL_MS)
    : setInterval(noteChange, LOG_INTERVAL_MS);
  try {
    return await work();
  } finally {
    clearInterval(timer);
    line?.clear();
  }
}
