import assert from 'node:assert/strict';
import type { Transaction } from '../../../client/index.js';
import { bodies, drain, gate, next, numbers, queue, sendAll, take } from '../support.js';
import type { Cases } from './suite.js';

const redeliveryPolicy = { initialRedeliveryDelay: 0, redeliveryDelay: 0 };

export const transactions: Cases = {
  async 'a return commits sends and acknowledgements together'({ connection }) {
    const [source, sink] = [queue(), queue()];
    await sendAll(connection, source, numbers(10));
    const consumer = await connection.consume(source, { prefetchSize: 2 });
    for (const count of [6, 3]) {
      const result = await connection.transaction(async (transaction) => {
        for (const message of await take(consumer, count, { ack: false })) {
          transaction.ack(message);
          await transaction.send(sink, message.json());
        }
        assert.equal((await drain(connection, sink)).length, count === 6 ? 0 : 6);
        return 'result';
      });
      assert.equal(result, 'result');
    }
    await consumer.close();
    assert.deepEqual(bodies(await drain(connection, sink)), [6, 7, 8]);
    assert.deepEqual(bodies(await drain(connection, source)), [9]);
  },

  async 'a throw rolls back, and the messages are redelivered in order'({ connection }) {
    const [source, sink] = [queue(), queue()];
    await sendAll(connection, source, numbers(3));
    const consumer = await connection.consume(source, { redeliveryPolicy });
    const failing = connection.transaction(async (transaction) => {
      for (const message of (await take(consumer, 2, { ack: false })).reverse()) transaction.ack(message);
      await transaction.send(sink, 'never');
      throw new Error('mine');
    });
    await assert.rejects(failing, /mine/);
    const again = await take(consumer, 3);
    assert.deepEqual(
      again.map((message) => [message.json(), message.deliveryCount]),
      [
        [0, 2],
        [1, 2],
        [2, 1],
      ],
    );
    assert.deepEqual(await drain(connection, sink), []);
  },

  async 'transactions of one connection are independent'({ connection }) {
    const destination = queue();
    const { open, opened } = gate();
    const slow = connection.transaction((transaction) => transaction.send(destination, 1).then(() => opened));
    await connection.transaction((transaction) => transaction.send(destination, 2));
    open();
    await slow;
    assert.deepEqual(bodies(await drain(connection, destination)), [2, 1]);
  },

  async 'a send that fails, awaited or not, fails the commit'({ connection, connect }) {
    const [full, other] = [queue('REFUSES'), queue()];
    await connection.send(full, 'x'.repeat(20_000));
    for (const sender of [connection, await connect({ alwaysSyncSend: true })]) {
      for (const destination of [full, 'nonsense://x']) {
        const committed = sender.transaction((transaction) => {
          void transaction.send(other, 1);
          void transaction.send(destination, 2);
        });
        await assert.rejects(committed, { name: 'TransactionError', code: 'transaction-rolled-back' });
      }
    }
    assert.deepEqual(await drain(connection, other), []);
  },

  async 'a consumer that is closed within a transaction lasts until that ends'({ connection }) {
    const destination = queue();
    await sendAll(connection, destination, numbers(5));
    const takeTwo = async (transaction: Transaction) => {
      let count = 0;
      for await (const message of await connection.consume(destination)) {
        transaction.ack(message);
        if (++count === 2) break;
      }
    };
    await connection.transaction(takeTwo);
    const undone = connection.transaction((transaction) => takeTwo(transaction).then(() => assert.fail('undo')));
    await assert.rejects(undone, /undo/);
    assert.deepEqual(bodies(await drain(connection, destination)), [2, 3, 4]);
  },

  async 'it refuses what it cannot cover'({ connection, connect }) {
    const destination = queue();
    await connection.send(destination, 1);
    const consumer = await connection.consume(destination);
    const message = await next(consumer);
    const foreign = (await connect()).transaction((transaction) => transaction.ack(message));
    await assert.rejects(foreign, { code: 'message-invalid' });

    await consumer.close();
    const closedEarly = connection.transaction((transaction) => transaction.ack(message));
    await assert.rejects(closedEarly, { code: 'transaction-rolled-back' });
    const over: Transaction = await connection.transaction((transaction) => transaction);
    await assert.rejects(over.send(destination, 2), { code: 'closed' });
    assert.deepEqual(bodies(await drain(connection, destination)), [1]);
  },
};
