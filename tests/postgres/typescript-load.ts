import type { TestContext } from 'node:test';
import { connect, MillraceError, type Connection } from '../../client/index.js';
import { sequence } from '../storage/helpers.js';
import { cleanUp } from '../support/broker-process.js';
import { TRANSACTION_SIZE, type MessageOutcome } from './message-history.js';

const SENDS_AT_ONCE = 20;

type Note = (event: MessageOutcome, number: number) => void;
type Step = (round: number) => Promise<void>;
type Load = (connection: Connection, queue: string, note: Note) => Step | Promise<Step>;

/** Resolves to whether `work` succeeded. A rolled-back transaction or an unanswered acknowledgement is not a fault. */
function succeeds(work: Promise<unknown>) {
  return work.then(
    () => true,
    (error: unknown) => (error instanceof MillraceError ? false : Promise.reject(error as Error)),
  );
}

/** The counterpart of FailoverLoad.java, by queue. */
const LOADS: Record<string, Load> = {
  'ts.sent': (connection, queue, note) => async (round) => {
    const numbers = sequence(round * SENDS_AT_ONCE, SENDS_AT_ONCE);
    await Promise.all(numbers.map((number) => connection.send(queue, String(number))));
    for (const number of numbers) note('confirmed', number);
  },

  'ts.committed': (connection, queue, note) => async (round) => {
    const numbers = sequence(round * TRANSACTION_SIZE, TRANSACTION_SIZE);
    const isCommitted = await succeeds(
      connection.transaction((transaction) => Promise.all(numbers.map((one) => transaction.send(queue, String(one))))),
    );
    for (const number of numbers) note(isCommitted ? 'confirmed' : 'doubted', number);
  },

  'ts.acknowledged': (connection, queue, note) => sendAndConsume(connection, queue, note, false),
  'ts.transacted': (connection, queue, note) => sendAndConsume(connection, queue, note, true),
};

async function sendAndConsume(connection: Connection, queue: string, note: Note, isTransacted: boolean): Promise<Step> {
  const redeliveryPolicy = { maximumRedeliveries: -1, initialRedeliveryDelay: 0, redeliveryDelay: 0 };
  const consumer = await connection.consume(queue, { prefetchSize: 20, redeliveryPolicy });
  return async (round) => {
    await connection.send(queue, String(round));
    note('confirmed', round);
    const message = await consumer.receive({ timeout: 100 });
    if (message === null) return;
    const number = Number(message.text());
    note('received', number);
    const ack = isTransacted ? connection.transaction((transaction) => transaction.ack(message)) : message.ack();
    if (await succeeds(ack)) note('consumed', number);
  };
}

/** Runs until `stop`, which resolves when every client has closed. `ended` rejects if one fails. */
export function startTypeScriptLoad(
  t: TestContext,
  url: string,
  note: (queue: string, event: MessageOutcome, number: number) => void,
) {
  let isRunning = true;
  const ended = Promise.all(
    Object.entries(LOADS).map(async ([queue, load]) => {
      const connection = await connect(url, { sendAcksAsync: false, closeTimeout: 5000, onError() {} });
      cleanUp(t, () => connection.close().catch(() => {}));
      const step = await load(connection, queue, (event, number) => note(queue, event, number));
      for (let round = 0; isRunning; round++) await step(round);
      await connection.close();
    }),
  );
  const stop = () => {
    isRunning = false;
    return ended;
  };
  return { ended, stop };
}
