import assert from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { MillraceError } from '../../../client/index.js';
import { bodies, CallRecorder, drain, gate, next, numbers, queue, sendAll } from '../support.js';
import { deadLettersOf } from './consuming.js';
import type { Cases } from './suite.js';

const redeliveryPolicy = { initialRedeliveryDelay: 1, redeliveryDelay: 1, maximumRedeliveries: 2 };

export const handlers: Cases = {
  async 'as many run at once as the concurrency says, whatever the prefetch'({ connection }) {
    for (const prefetchSize of [0, 1, 100]) {
      const destination = queue();
      await sendAll(connection, destination, numbers(10));
      const started = new CallRecorder<unknown>();
      const { open, opened } = gate();
      const handler = (message: { json(): unknown }) => (started.add(message.json()), opened);
      const subscription = await connection.handle(destination, handler, { concurrency: 4, prefetchSize });
      await started.waitForCount(4);
      await connection.flush();
      assert.equal(started.values.length, 4);
      open();
      assert.deepEqual(await started.waitForCount(10), numbers(10));
      await subscription.close();
      assert.deepEqual(await drain(connection, destination), []);
    }
  },

  async 'a throw is retried in order, reported, and at last dead-lettered'({ connect }) {
    const errors = new CallRecorder<MillraceError>();
    const connection = await connect({ redeliveryPolicy, onError: errors.add });
    const destination = queue('DYING');
    await sendAll(connection, destination, ['flaky', 'broken', 'fine']);
    const seen = new CallRecorder<string>();
    await connection.handle(destination, (message) => {
      seen.add(message.text());
      if (message.text() === 'flaky' && !message.redelivered) throw Object.create(null);
      if (message.text() === 'broken') message.json();
    });
    assert.deepEqual(await seen.waitForCount(6), ['flaky', 'flaky', 'broken', 'broken', 'broken', 'fine']);
    assert.equal((await next(await connection.consume(deadLettersOf(destination)))).text(), 'broken');
    assert.deepEqual(
      errors.values.map(({ code }) => code),
      Array(4).fill('handler-failed'),
    );
  },

  async 'the messages of a group are handled one at a time, in order'({ connection }) {
    const destination = queue();
    await Promise.all(numbers(30).map((n) => connection.send(destination, n, { groupId: `${n % 3}` })));
    const busy = new Set();
    const overlaps: unknown[] = [];
    const done = new CallRecorder<number>();
    await connection.handle(
      destination,
      async (message) => {
        if (busy.has(message.groupId)) overlaps.push(message.json());
        busy.add(message.groupId);
        await nextTurn();
        busy.delete(message.groupId);
        if (message.json() === 4 && !message.redelivered) throw new Error('once');
        done.add(message.json());
      },
      { concurrency: 8, redeliveryPolicy },
    );
    const inGroup = (n: number) => n % 3 === 1;
    assert.deepEqual((await done.waitForCount(30)).filter(inGroup), numbers(30).filter(inGroup));
    assert.deepEqual(overlaps, []);
  },

  async 'close() lets a running handler finish, send and acknowledge'({ connection, connect }) {
    const [source, sink] = [queue(), queue()];
    await sendAll(connection, source, numbers(3));
    const worker = await connect();
    const [started, closing] = [gate(), gate()];
    await worker.handle(source, async (message) => {
      started.open();
      await closing.opened;
      await worker.send(sink, message.json());
    });
    await started.opened;
    const closed = worker.close();
    await nextTurn();
    closing.open();
    await closed;
    assert.deepEqual(bodies(await drain(connection, sink)), [0]);
    assert.deepEqual(bodies(await drain(connection, source)), [1, 2]);
  },

  async 'close() gives up on a handler that never returns, whose message comes back'({ connection, connect }) {
    const destination = queue();
    await connection.send(destination, 1);
    const worker = await connect({ closeTimeout: 50 });
    const started = gate();
    await worker.handle(destination, () => new Promise(started.open));
    await started.opened;
    await worker.close();
    assert.equal((await next(await connection.consume(destination))).redelivered, true);
  },
};
