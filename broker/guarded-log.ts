import { textOfCause } from '../client/errors.js';
import { warn } from '../client/event-reporter.js';
import type { Log } from '../model/support/log.js';

/** A program's log function is called in the middle of the broker's work, which its failure must not disturb. */
export function guardedLog(log: (...record: Parameters<Log>) => unknown, fallback: Log): Log {
  let hasWarned = false;
  return (...record) => {
    // The executor runs at once, and turns a throw and a rejection into the same thing.
    new Promise((resolve) => resolve(log(...record))).catch((error: unknown) => {
      if (!hasWarned) warn(`The log callback failed: ${textOfCause(error)}`);
      hasWarned = true;
      fallback(...record);
    });
  };
}
