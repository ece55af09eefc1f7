import { Cron } from 'croner';
import { messageOf, quote, RefusedError } from './errors.js';

/** Enough to list every minute, hour, day and month one by one. */
const MAX_CRON_CHARACTERS = 1024;

/**
 * The first time after `time` that five cron fields name, in the machine's time zone; null if there is none.
 * Throws a RefusedError for text that is no cron entry.
 */
export function nextCronTime(entry: string, time: number): number | null {
  const refusal = (cause: string): RefusedError =>
    new RefusedError('message-invalid', `The cron entry ${quote(entry)} cannot be used: ${cause}`);
  if (entry.length > MAX_CRON_CHARACTERS) throw refusal(`it is longer than ${MAX_CRON_CHARACTERS} characters`);
  try {
    // Without a function to run, this starts no timer. Sloppy ranges are the likes of 0/15.
    return new Cron(entry, { mode: '5-part', sloppyRanges: true }).nextRun(new Date(time))?.getTime() ?? null;
  } catch (error) {
    throw refusal(messageOf(error));
  }
}
