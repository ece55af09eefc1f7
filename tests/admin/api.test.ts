import assert from 'node:assert/strict';
import { test } from 'node:test';
import { z } from 'zod';
import { assertRefused, destinationPath, brokerWithHttp, eventually } from './support.js';

const LINES = { accept: 'application/x-ndjson' };

test('the JSON API', async (t) => {
  const { ask, json, connect, broker } = await brokerWithHttp(t, 'schedulerSupport="true" advisorySupport="false"');
  const send = (queue: string, body: object) => json(destinationPath(queue, '/messages'), { body });
  const bodiesIn = async (queue: string, query = '') =>
    (await json(destinationPath(queue, `/messages${query}`))).items.map(
      ({ body }: { body: { content: string } }) => body.content,
    );
  async function fill(queue: string, count: number) {
    for (let n = 0; n < count; n++) await send(queue, { text: `m${n}`, properties: { n } });
  }

  await t.test('a message reaches a client with its headers and properties', async () => {
    const properties = { region: 'süd', count: 3, big: 2 ** 40, price: 1.5, urgent: true };
    const headers = { priority: 7, correlationId: 'c', type: 't', replyTo: 'topic://r', groupId: 'g' };
    const { id } = await send('sent', { text: 'héllo', timeToLive: 600_000, properties, ...headers });
    await send('sent', { base64: 'AP8=', persistent: false });
    const [first] = (await json(destinationPath('sent', `/messages?id=${encodeURIComponent(id)}`))).items;
    assert.deepEqual(first, { ...first, ...headers, id, properties, persistent: true });
    assert.ok(first.expiresAt > Date.now());

    const client = await connect();
    await client.subscribe('/queue/sent', { selector: 'count IS NULL OR (count > 2 AND urgent AND price < 2)' });
    assert.equal((await client.next()).body.toString(), 'héllo');
    assert.deepEqual((await client.next()).body, Buffer.of(0, 255));
    await client.disconnect();
  });

  await t.test('a queue is browsed in pages, with a selector', async () => {
    await fill('pages', 7);
    const found = [];
    for (let after = ''; ;) {
      const { items, next } = await json(destinationPath('pages', `/messages?limit=2&selector=n%3C%3E3${after}`));
      assert.ok(items.length <= 2);
      for (const { properties } of items) found.push(properties.n);
      if (next === null) break;
      after = `&after=${encodeURIComponent(next)}`;
    }
    assert.deepEqual(found, [0, 1, 2, 4, 5, 6]);
  });

  await t.test('destinations are searched, sorted and paged', async () => {
    await Promise.all([fill('list.A', 1), fill('list.b', 3), fill('list.c', 2)]);
    await json(destinationPath('topic://list.t'), { method: 'PUT' });
    async function names(query: string) {
      const { items, total } = await json(`/api/destinations?search=LIST.&${query}`);
      return `${items.map(({ name }: { name: string }) => name.at(-1)).join('')} of ${total}`;
    }
    assert.equal(await names(''), 'Abct of 4');
    assert.equal(await names('sort=-depth&limit=2&offset=1'), 'cA of 4');
    assert.equal(await names('kind=topic'), 't of 1');
    assert.equal(await names('deadLetters=true'), ' of 0');
    for (const sort of ['oldestMessageAt', '-oldestMessageAt']) assert.match(await names(`sort=${sort}`), /t of 4/);
  });

  await t.test('any name can be made, read and deleted', async () => {
    for (const name of ['a/b c%2F#&+', '..', '<b>"日本"', 'temp-files', '語'.repeat(4096)]) {
      const path = destinationPath(`queue://${name}`);
      await json(path, { method: 'PUT' });
      assert.equal((await json(path)).name, name);
      await json(path, { method: 'DELETE' });
      assertRefused(await ask(path), 404, 'destination-missing');
    }
  });

  await t.test('messages are moved and purged by selector, id and number', async () => {
    await fill('from', 6);
    assert.equal((await json(destinationPath('from', '/move'), { body: { to: 'to', selector: 'n >= 4' } })).changed, 2);
    assert.deepEqual(await bodiesIn('to'), ['m4', 'm5']);
    const { items } = await json(destinationPath('from', '/messages'));
    await json(destinationPath('from', '/purge'), { body: { ids: [items[2].id] } });
    await json(destinationPath('from', '/purge'), { body: { ids: [] } });
    await json(destinationPath('from', '/purge'), { body: { limit: 1 } });
    assert.deepEqual(await bodiesIn('from'), ['m1', 'm3']);
    assert.equal((await json(destinationPath('from', '/purge'), { method: 'POST' })).changed, 2);
  });

  await t.test('a message is deleted by its handle, and what is not there is a 404', async () => {
    const client = await connect();
    await client.send('/queue/twins,/queue/twins.2', 'twin', { persistent: true });
    await json(destinationPath('twins.2', '/move'), { body: { to: 'twins' } });
    const [spared, chosen] = (await json(destinationPath('twins', '/messages'))).items;
    assertRefused(
      await ask(destinationPath('twins', '/purge'), { body: { ids: [chosen.id], limit: 1 } }),
      409,
      'id-ambiguous',
    );
    assertRefused(
      await ask(destinationPath('twins', '/move'), { body: { to: 'topic://x' } }),
      409,
      'subscriber-missing',
    );
    assertRefused(await ask(destinationPath('twins', '?maxMessages=1'), { method: 'DELETE' }), 409, 'count-outdated');
    assertRefused(await ask(destinationPath('twins', '?maxMessages='), { method: 'DELETE' }), 400, 'request-invalid');
    await json(destinationPath('twins', `/messages/${chosen.handle}`), { method: 'DELETE' });
    for (const [path, code] of [
      [destinationPath('twins', `/messages/${chosen.handle}`), 'message-missing'],
      [destinationPath('twins.2', `/messages/${spared.handle}`), 'message-missing'],
      [destinationPath('absent'), 'destination-missing'],
      ['/api/jobs/ID%3Anone', 'job-missing'],
      ['/api/subscriptions?clientId=a&name=b', 'subscription-missing'],
      ['/api/connections/none', 'connection-missing'],
    ] as const) {
      assertRefused(await ask(path, { method: 'DELETE' }), 404, code);
    }
    assertRefused(
      await ask(destinationPath('twins', '/purge'), { body: { handles: [chosen.handle] } }),
      404,
      'message-missing',
    );
    assert.deepEqual((await json(destinationPath('twins', '/messages'))).items, [spared]);
  });

  await t.test('work can be told in lines, and a refusal at once keeps its status', async () => {
    const client = await connect();
    for (let n = 0; n < 3000; n++) client.write('SEND', { destination: '/queue/long' });
    await client.disconnect();
    const { text, headers } = await ask(destinationPath('long', '/purge'), { body: {}, headers: LINES });
    const lines = text
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line));
    assert.equal(headers['content-type'], LINES.accept);
    assert.equal(lines.pop().result.changed, 3000);
    assertRefused(
      await ask(destinationPath('nowhere', '/purge'), { body: {}, headers: LINES }),
      404,
      'destination-missing',
    );
  });

  await t.test('a dead letter is found by its cause, and retried', async () => {
    await send('work', { text: 'bad' });
    const client = await connect();
    await client.subscribe('/queue/work', { ack: 'client-individual' });
    await client.request('NACK', client.ackHeadersFor(await client.next()));
    await eventually(async () => assert.deepEqual(await bodiesIn('ActiveMQ.DLQ'), ['bad']));
    const [{ cause, origin }] = (await json(destinationPath('ActiveMQ.DLQ', '/dead-letters'))).groups;
    assert.equal(origin, 'queue://work');
    assert.equal((await json(destinationPath('ActiveMQ.DLQ', '/retry'), { body: { cause, origin } })).changed, 1);
    assert.deepEqual(await client.texts(1), ['bad']);
    await client.disconnect();
  });

  await t.test('a connection is closed, and then its durable subscription removed', async () => {
    const client = await connect({ 'client-id': 'till 1' });
    await client.subscribe('/topic/prices', { 'activemq.subscriptionName': 'a&b' });
    const removal = ['/api/subscriptions?clientId=till+1&name=a%26b', { method: 'DELETE' }] as const;
    assertRefused(await ask(...removal), 409, 'subscription-in-use');
    const { items, total } = await json('/api/connections?search=TILL');
    assert.equal(total, 1);
    const closing = [`/api/connections/${encodeURIComponent(items[0].id)}`, { method: 'DELETE' }] as const;
    await json(...closing);
    await client.closed;
    await eventually(async () => assertRefused(await ask(...closing), 404, 'connection-missing'));
    await eventually(() => json(...removal));
    assert.equal((await json('/api/subscriptions?destination=topic://prices')).total, 0);
  });

  await t.test('a scheduled message is listed and removed', async () => {
    await send('later', { text: 'soon', properties: { AMQ_SCHEDULED_DELAY: 600_000 } });
    const [job] = (await json('/api/jobs')).items;
    assert.equal(job.message.body.content, 'soon');
    await json(`/api/jobs/${encodeURIComponent(job.id)}`, { method: 'DELETE' });
    assert.equal((await json('/api/jobs')).total, 0);
    assertRefused(await ask(`/api/jobs/${job.handle}`, { method: 'DELETE' }), 404, 'job-missing');
  });

  await t.test('a mistake is named, and changes nothing', async () => {
    await fill('kept', 1);
    const purge = destinationPath('kept', '/purge');
    const asJson = { 'content-type': 'application/json' };
    for (const [path, asking, status, message] of [
      [purge, { body: { selecter: 'n = 9' } }, 400, /selecter/],
      [`${purge}?selector=n%3D9`, { body: {} }, 400, /selector/],
      [purge, { body: { selector: 'n =' } }, 400, /selector/i],
      [purge, { body: { limit: 0 } }, 400, /limit/],
      [purge, { body: '{', headers: asJson }, 400, /JSON/],
      [purge, { body: '{}', headers: { 'content-type': 'text/plain' } }, 415, /application\/json/],
      [destinationPath('kept?x=1', '/purge'), { body: {} }, 400, /one destination/],
      [destinationPath('kept,other', '/purge'), { body: {} }, 400, /one destination/],
      [destinationPath('kept', '/move'), { body: {} }, 400, /to/],
      [destinationPath('kept', '/messages'), { body: { text: 'a', base64: 'AA==' } }, 400, /not both/],
      [destinationPath('kept', '/messages'), { body: { base64: '*' } }, 400, /base64/],
      [destinationPath('kept', '/messages?limit=1001'), {}, 400, /limit.*1000/],
      [destinationPath('kept', '/messages?after=nonsense'), {}, 400, /nonsense/],
      ['/api/destinations/%E0%A4', {}, 400, /url/i],
      ['/api/destinations?sort=size', {}, 400, /sort.*depth/],
      [destinationPath('kept', '/purge'), { body: { selector: ' ' } }, 400, /selector must not be empty/],
      [destinationPath('kept', '/purge'), { body: '', headers: { 'content-type': 'application/json' } }, 400, /empty/],
      ['/api/queues', {}, 404, /openapi\.json/],
    ] as const) {
      const answer = await ask(path, asking);
      assert.equal(answer.status, status, `${path}: ${answer.text}`);
      assert.match(answer.json.error.message, message);
    }
    assert.deepEqual(await bodiesIn('kept'), ['m0']);
  });

  await t.test('a request that has no body may still name a type for it', async () => {
    const headers = { 'content-type': 'application/json' };
    for (const method of ['PUT', 'DELETE'])
      assert.equal((await ask(destinationPath('brief'), { method, headers })).status, 204);
  });

  await t.test('what each GET answers is what the OpenAPI description says', async () => {
    await send('work', { text: 'soon', properties: { AMQ_SCHEDULED_DELAY: 600_000 } });
    await (await connect()).subscribe('/queue/work', { selector: 'n = 1' });
    const description = (await ask('/api/openapi.json')).text.replaceAll('#/components/schemas/', '#/$defs/');
    const { paths, components } = JSON.parse(description);
    let checked = 0;
    for (const path of Object.keys(paths)) {
      const schema = paths[path].get?.responses[200]?.content?.['application/json']?.schema;
      if (schema === undefined || /jolokia|backup/.test(path)) continue;
      const answer = await json(path.replace('{destination}', 'work'));
      z.fromJSONSchema({ ...schema, $defs: components.schemas }).parse(answer);
      checked++;
    }
    assert.ok(checked >= 14, `only ${checked} routes are described`);
  });

  await t.test('a broker is ready until it begins to stop', async () => {
    assert.equal((await ask('/readyz')).status, 200);
    void broker.stop();
    assert.deepEqual([(await ask('/readyz')).status, (await ask('/healthz')).status], [503, 200]);
  });
});
