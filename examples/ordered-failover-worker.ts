// An ordered worker that outlives its broker. Start several: one works, and the others stand by. Ctrl-C stops it.
import { connect } from 'millrace/client';

const LEDGER = 'queue://example.ledger';

// Several brokers are separated by commas.
const brokers = process.env.BROKER_URL ?? 'tcp://127.0.0.1:61616';
await using connection = await connect(`failover:(${brokers})?maxReconnectDelay=1000`, {
  onInterrupted: () => console.log('waiting for a broker'),
  onResumed: () => console.log('connected again'),
});

const stop = new AbortController();
process.once('SIGINT', () => stop.abort());

// An exclusive consumer gets every message, in order. A message that fails is retried before any later message.
const worker = await connection.handle(LEDGER, (message) => console.log(`booked ${message.text()}`), {
  exclusive: true,
  redeliveryPolicy: { maximumRedeliveries: -1 },
  signal: stop.signal,
});
await connection.send(LEDGER, 'the opening balance');

const failure = await worker.closed;
if (failure) throw failure;
