import assert from 'node:assert/strict';
import { createPool } from '../../../client/index.js';
import { bodies, drain, next, numbers, queue, sendAll } from '../support.js';
import type { Cases } from './suite.js';

export const pools: Cases = {
  async 'borrowers share connections and producers'({ startRelay }) {
    const relay = await startRelay();
    await using pool = createPool(relay.url, { maxConnections: 2 });
    const destination = queue();
    const producers = new Set<string>();
    for (const number of numbers(5)) {
      await using borrowed = await pool.acquire();
      producers.add((await borrowed.send(destination, number)).replace(/\d+$/, ''));
    }
    assert.deepEqual([relay.accepted.values.length, producers.size], [1, 1]);
    const many = await Promise.all(numbers(6).map(() => pool.acquire()));
    assert.deepEqual([relay.accepted.values.length, new Set(many.map(({ clientId }) => clientId)).size], [2, 2]);

    await pool.close();
    await assert.rejects(async () => many[0]?.send(destination, 1), { code: 'closed' });
    await assert.rejects(pool.acquire(), { code: 'closed' });
  },

  async 'giving a connection back ends its consumers and temporary queues, and no others'({ url, connection }) {
    await using pool = createPool(url);
    const [mine, theirs] = [queue(), queue()];
    const [borrowed, other] = [await pool.acquire(), await pool.acquire()];
    const kept = await other.consume(theirs);
    const temporary = await borrowed.createTemporary('queue');
    await sendAll(borrowed, mine, numbers(5));
    await (await next(await borrowed.consume(mine))).ack();
    await borrowed.close();

    assert.deepEqual(bodies(await drain(connection, mine)), [1, 2, 3, 4]);
    await assert.rejects(connection.send(temporary, 1), { code: 'destination-missing' });
    await connection.send(theirs, 1);
    assert.equal((await next(kept)).json(), 1);
  },

  async 'a connection that is lost, or cannot be made, is replaced'({ startRelay }) {
    const relay = await startRelay();
    await using pool = createPool(relay.url, { onError: () => {} });
    relay.isDown = true;
    await assert.rejects(pool.acquire(), { code: 'connection-failed' });
    relay.isDown = false;
    const first = await pool.acquire();
    relay.cut();
    await first.closed;
    await (await pool.acquire()).send(queue(), 1);
  },
};
