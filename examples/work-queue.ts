// A work queue: each job goes to one worker, and a job that fails is retried.
import { connect } from 'millrace/client';

const JOBS = 6;

await using connection = await connect(process.env.BROKER_URL ?? 'tcp://127.0.0.1:61616', {
  redeliveryPolicy: { initialRedeliveryDelay: 100, useExponentialBackOff: true, backOffMultiplier: 2 },
  onError: (error) => console.log(error.code),
});

for (let id = 1; id <= JOBS; id++) await connection.send('queue://example.jobs', { id });

const allDone = new AbortController();
let done = 0;

const workers = await connection.handle(
  'queue://example.jobs',
  (message) => {
    const { id } = message.json<{ id: number }>();
    // If the handler throws, the message is redelivered. If it returns, the message is acknowledged.
    if (id === 3 && !message.redelivered) throw new Error('The printer is out of paper');
    console.log(`job ${id} done at attempt ${message.deliveryCount}`);
    if (++done === JOBS) allDone.abort();
  },
  { concurrency: 3, prefetchSize: 3, signal: allDone.signal },
);
await workers.closed;
