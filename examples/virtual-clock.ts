// Tests of messaging code that would take hours in real time. They need no broker to be running.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connect } from 'millrace/client';
import { startTestBroker } from 'millrace/testing';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

test('a reminder comes after an hour, and not before', async (t) => {
  const broker = await startTestBroker();
  t.after(() => broker.stop());
  const connection = await connect(broker.url);
  await connection.send('queue://reminders', { order: 7 }, { delay: HOUR });

  await broker.clock.advance(HOUR - 1);
  assert.deepEqual(await broker.messages('queue://reminders'), []);

  await broker.clock.advance(1);
  const [reminder] = await broker.messages('queue://reminders');
  assert.deepEqual(reminder?.json(), { order: 7 });
  await connection.close();
});

test('an offer that nobody takes expires', async (t) => {
  const broker = await startTestBroker();
  t.after(() => broker.stop());
  const connection = await connect(broker.url);
  await connection.send('queue://offers', 'half price', { timeToLive: 24 * HOUR });

  await broker.clock.advance(25 * HOUR);
  const [expired] = await broker.messages('queue://ActiveMQ.DLQ');
  assert.equal(expired?.originalDestination, 'queue://offers');
  await connection.close();
});

test('a payment is tried again seven times, with back-off, and then given up', async (t) => {
  const broker = await startTestBroker({ now: 0 });
  t.after(() => broker.stop());
  const connection = await connect(broker.url, {
    redeliveryPolicy: {
      maximumRedeliveries: 7,
      initialRedeliveryDelay: MINUTE,
      useExponentialBackOff: true,
      backOffMultiplier: 2,
    },
    // The handler is meant to fail, so there is nothing to report.
    onError: () => {},
  });
  const minutes: number[] = [];
  await connection.handle('queue://payments', () => {
    minutes.push(broker.clock.now() / MINUTE);
    throw new Error('The bank does not answer');
  });
  await connection.send('queue://payments', { amount: 30 });

  await broker.clock.advance(3 * HOUR);
  assert.deepEqual(minutes, [0, 1, 3, 7, 15, 31, 63, 127]);
  const [abandoned] = await broker.messages('queue://ActiveMQ.DLQ');
  assert.deepEqual(abandoned?.json(), { amount: 30 });
  await connection.close();
});
