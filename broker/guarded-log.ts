import { textOfCause } from '../client/errors.js';
import { warn } from '../client/event-reporter.js';
import type { Log } from '../model/support/log.js';

/** Wraps an embedding program's log callback, so that a failure in the callback cannot disturb the broker. */
export function guardedLog(log: (...record: Parameters<Log>) => unknown, fallback: Log): Log {
  let hasWarned = false;
  return (...record) => {
    // The executor runs synchronously, and turns both a throw and a rejection into a rejection.
    new Promise((resolve) => resolve(log(...record))).catch((error: unknown) => {
      if (!hasWarned) warn(`The log callback failed: ${textOfCause(error)}`);
      hasWarned = true;
      fallback(...record);
    });
  };
}
