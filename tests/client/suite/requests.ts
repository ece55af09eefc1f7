import assert from 'node:assert/strict';
import { bodies, next, numbers, queue } from '../support.js';
import type { Cases } from './suite.js';

export const requests: Cases = {
  async 'each request gets its own reply'({ connection, connect }) {
    const destination = queue();
    const server = await connect();
    await server.handle(destination, (message) => message.reply(message.json<number>() + 100), { concurrency: 5 });
    const replies = await Promise.all(numbers(20).map((number) => connection.request(destination, number)));
    assert.deepEqual(bodies(replies), numbers(20, 100));
  },

  async 'a responder may answer with the message id'({ connection }) {
    const destination = queue();
    await connection.handle(destination, ({ replyTo = '', id }) => connection.send(replyTo, 1, { correlationId: id }));
    assert.equal((await connection.request(destination, 0, { persistent: false })).json(), 1);
  },

  async 'a request ends with its timeout, its signal or its connection'({ connection }) {
    await assert.rejects(connection.request(queue(), 1, { timeout: 20 }), { code: 'timeout' });
    await assert.rejects(connection.request(queue(), 1, { signal: AbortSignal.abort() }), { name: 'AbortError' });
    const rejected = assert.rejects(connection.request(queue(), 1), { code: 'closed' });
    await connection.close();
    await rejected;
  },

  async 'a temporary queue goes with its connection, and a reply to it is dropped'({ connection, connect }) {
    const destination = queue();
    const asker = await connect();
    const [deleted, replyTo] = [await asker.createTemporary('topic'), await asker.createTemporary('queue')];
    await asker.deleteTemporary(deleted);
    await assert.rejects(connection.send(deleted, 1), { code: 'destination-missing' });

    await connection.send(replyTo, 1);
    assert.equal((await next(await asker.consume(replyTo))).json(), 1);
    await asker.send(destination, 'question', { replyTo });
    await asker.close();
    await assert.rejects(connection.send(replyTo, 1), { code: 'destination-missing' });
    const question = await next(await connection.consume(destination));
    await question.reply('too late');
    await question.reply('too late, and not waited for', { persistent: false });
    await connection.flush();
  },
};
