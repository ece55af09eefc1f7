// One process of the benchmark `test-broker`. It prints its timings, in milliseconds, as JSON.
import assert from 'node:assert/strict';

export type Timings = Record<'load' | 'firstStart' | 'laterStart' | 'delay' | 'redeliveries', number>;

const HOUR_MS = 3_600_000;

async function timed<Result>(work: () => Promise<Result>): Promise<[milliseconds: number, result: Result]> {
  const started = performance.now();
  const result = await work();
  return [performance.now() - started, result];
}

const [load, { startTestBroker }] = await timed(() => import('../../broker/testing/index.js'));
const [firstStart, first] = await timed(() => startTestBroker());
await first.stop();
const [laterStart, broker] = await timed(() => startTestBroker());

const { connect } = await import('../../client/index.js');
const connection = await connect(broker.url);
const [delay] = await timed(async () => {
  await connection.send('later', 'x', { delay: HOUR_MS });
  assert.equal((await broker.messages('later')).length, 0);
  await broker.clock.advance(HOUR_MS);
  assert.equal((await broker.messages('later')).length, 1);
});
const [redeliveries] = await timed(async () => {
  await connection.handle('failing', (message) => message.nack(), { redeliveryPolicy: { maximumRedeliveries: 7 } });
  await connection.send('failing', 'x');
  await broker.clock.advance(HOUR_MS);
  assert.equal((await broker.messages('ActiveMQ.DLQ')).length, 1);
});
await connection.close();
await broker.stop();
console.log(JSON.stringify({ load, firstStart, laterStart, delay, redeliveries } satisfies Timings));
