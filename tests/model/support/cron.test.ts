import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { nextCronTime } from '../../../model/support/cron.js';

// A zone that changes its clocks.
process.env.TZ = 'Europe/Oslo';

const MONDAY = new Date(2027, 0, 4, 10, 59, 30).getTime();

/** The next four times of an entry, each as `month-day hour:minute`. */
function timesOf(entry: string, from = MONDAY) {
  let time = from;
  return Array.from({ length: 4 }, () => {
    time = nextCronTime(entry, time) ?? NaN;
    return new Date(time).toLocaleString('sv').slice(5, 16);
  }).join(', ');
}

/** The times are those of ActiveMQ 5.17.2's CronParser. */
const AS_ACTIVEMQ = [
  ['7-33/10 * * * *', '01-04 11:10, 01-04 11:20, 01-04 11:30, 01-04 12:10'],
  ['*/25 * * * *', '01-04 11:00, 01-04 11:25, 01-04 11:50, 01-04 12:00'],
  ['0/15 * * * *', '01-04 11:00, 01-04 12:00, 01-04 13:00, 01-04 14:00'],
  ['5,10,20-31/10 * * * *', '01-04 11:10, 01-04 11:20, 01-04 11:30, 01-04 12:10'],
  ['30,60 * * * *', '01-04 11:30, 01-04 12:30, 01-04 13:30, 01-04 14:30'],
  ['0-60/20 * * * *', '01-04 11:00, 01-04 11:20, 01-04 11:40, 01-04 12:00'],
  ['50-40,+07, * * * *', '01-04 11:07, 01-04 12:07, 01-04 13:07, 01-04 14:07'],
  ['0 1-23/6 * * *', '01-04 12:00, 01-04 18:00, 01-05 06:00, 01-05 12:00'],
  ['0 12,24 * * *', '01-04 12:00, 01-05 12:00, 01-06 12:00, 01-07 12:00'],
  ['0 0 */10 * *', '01-10 00:00, 01-20 00:00, 01-30 00:00, 02-10 00:00'],
  ['0 0 31 * ?', '01-31 00:00, 03-31 00:00, 05-31 00:00, 07-31 00:00'],
  ['0 0 1 */3 *', '03-01 00:00, 06-01 00:00, 09-01 00:00, 12-01 00:00'],
  ['0 0 * * 1-5/2', '01-05 00:00, 01-07 00:00, 01-12 00:00, 01-14 00:00'],
  ['0 9 ? * 1-5', '01-05 09:00, 01-06 09:00, 01-07 09:00, 01-08 09:00'],
  ['0 9 13 * 0-6', '01-13 09:00, 02-13 09:00, 03-13 09:00, 04-13 09:00'],
  ['0 9 1-31 * 5', '01-08 09:00, 01-15 09:00, 01-22 09:00, 01-29 09:00'],
  ['0 9 13 * 5', '01-13 09:00, 02-13 09:00, 03-13 09:00, 04-13 09:00'],
  ['0 9 1-7 * 1', '02-01 09:00, 03-01 09:00, 04-01 09:00, 04-05 09:00'],
  ['0 9 1,15 3-6 1', '03-01 09:00, 03-15 09:00, 04-01 09:00, 04-15 09:00'],
] as const;

for (const [entry, times] of AS_ACTIVEMQ) {
  void test(`"${entry}" fires when it does on ActiveMQ`, () => assert.equal(timesOf(entry), times));
}

void test('an entry that is of no use to ActiveMQ means what it does to other crons, so stored jobs carry on', () => {
  assert.equal(timesOf('5/20 * * * *'), '01-04 11:05, 01-04 11:25, 01-04 11:45, 01-04 12:05');
  assert.equal(timesOf('0 9 13 * FRI'), '01-08 09:00, 01-13 09:00, 01-15 09:00, 01-22 09:00');
  assert.equal(timesOf('0 0 * * 7'), '01-10 00:00, 01-17 00:00, 01-24 00:00, 01-31 00:00');
  assert.equal(timesOf('0 0 L * *'), '01-31 00:00, 02-28 00:00, 03-31 00:00, 04-30 00:00');
  assert.equal(timesOf('0 0 */31 2 *'), '02-01 00:00, 02-01 00:00, 02-01 00:00, 02-01 00:00');
});

void test('the minute 60 and the hour 24 act as 0', () => {
  assert.equal(timesOf('60 24 * * *'), timesOf('0 0 * * *'));
});

void test('the next time is always ahead, in a month and on a day that the entry names', () => {
  const some = (min: number, max: number) => fc.uniqueArray(fc.integer({ min, max }), { minLength: 1, maxLength: 3 });
  const times = fc.integer({ min: 0, max: 400 * 24 * 60 }).map((minutes) => MONDAY + minutes * 60_000);
  const property = fc.property(
    some(0, 23),
    some(1, 31),
    some(1, 12),
    some(0, 6),
    times,
    (hours, days, months, weekdays, time) => {
      const next = new Date(
        nextCronTime(`30 ${hours.join()} ${days.join()} ${months.join()} ${weekdays.join()}`, time) ?? NaN,
      );
      assert.ok(next.getTime() > time && months.includes(next.getMonth() + 1));
      assert.ok(days.includes(next.getDate()) || weekdays.includes(next.getDay()));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});
