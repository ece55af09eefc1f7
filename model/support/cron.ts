import { Cron } from 'croner';
import { messageOf, quote, RefusedError } from '../errors.js';
import { cronFieldsOf, type CronFields } from './cron-fields.js';

/** Enough to list every minute, hour, day and month one by one. */
const MAX_CRON_CHARACTERS = 1024;

/**
 * The first time after `time` that matches a five-field cron entry, in the machine's time zone, or null if there is
 * none. Entries follow ActiveMQ's rules, and standard cron rules if ActiveMQ cannot use them. Throws a RefusedError for
 * an invalid entry.
 */
export function nextCronTime(entry: string, time: number): number | null {
  const refusal = (cause: string): RefusedError =>
    new RefusedError('message-invalid', `The cron entry ${quote(entry)} cannot be used: ${cause}`);
  if (entry.length > MAX_CRON_CHARACTERS) throw refusal(`it is longer than ${MAX_CRON_CHARACTERS} characters`);
  const fields = cronFieldsOf(entry);
  try {
    return (fields && nextTimeOf(fields, time)) ?? nextRun(entry, time);
  } catch (error) {
    throw refusal(messageOf(error));
  }
}

function nextRun(pattern: string, time: number): number | null {
  // Without a callback, `Cron` starts no timer. `sloppyRanges` allows forms such as 5/15.
  return new Cron(pattern, { mode: '5-part', sloppyRanges: true }).nextRun(new Date(time))?.getTime() ?? null;
}

function nextTimeOf(fields: CronFields, time: number): number | null {
  const { minutes, hours, days, months, weekdays } = fields;
  const clock = `${minutes.join()} ${hours.join()}`;
  if (weekdays.length === 7) return nextRun(`${clock} ${days.join()} ${months.join()} *`, time);
  if (days.length === 31) return nextRun(`${clock} * ${months.join()} ${weekdays.join()}`, time);
  const soonest = nextRun(`${clock} * * *`, time);
  if (soonest === null) return null;
  const startOfDay = dayOfFiring(fields, new Date(soonest)).setHours(0, 0, 0, 0);
  return nextRun(`${clock} * * *`, Math.max(time, startOfDay - 1));
}

/**
 * Finds the day for an entry that restricts both days of the month and weekdays. ActiveMQ combines them with neither
 * "or" nor "and". It advances twice to the next day of a field that does not match, and adjusts the month in between.
 */
function dayOfFiring(fields: CronFields, from: Date): Date {
  const day = new Date(from.getFullYear(), from.getMonth(), from.getDate(), 12);
  const isInMonths = (): boolean => fields.months.includes(day.getMonth() + 1);
  moveToUnmatchedField(fields, day);
  while (!isInMonths()) day.setMonth(day.getMonth() + 1, 1);
  moveToUnmatchedField(fields, day);
  // ActiveMQ would stay where the second move ends, even in a month that the entry does not name.
  while (!isInMonths() || !(fields.days.includes(day.getDate()) || fields.weekdays.includes(day.getDay()))) {
    day.setDate(day.getDate() + 1);
  }
  return day;
}

function moveToUnmatchedField({ days, weekdays }: CronFields, day: Date): void {
  const tests = [(): boolean => days.includes(day.getDate()), (): boolean => weekdays.includes(day.getDay())];
  const unmatched = tests.filter((matches) => !matches());
  while (unmatched.length > 0 && !unmatched.some((matches) => matches())) day.setDate(day.getDate() + 1);
}
