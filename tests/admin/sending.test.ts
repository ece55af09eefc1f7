import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connect } from '../../client/index.js';
import { assertRefused, destinationPath, brokerWithHttp } from './support.js';

test('a send over HTTP', async (t) => {
  const { ask, json, broker } = await brokerWithHttp(t);
  await using client = await connect(`tcp://127.0.0.1:${broker.listeners[1]?.port}`);
  const send = (queue: string, body: string) =>
    ask(destinationPath(queue, '/messages'), { body, headers: { 'content-type': 'application/json' } });

  await t.test('keeps every digit of a number, and its type', async () => {
    const text = 'not 9007199254740993 "\\ \u0001 1e5 \\';
    const cases = [
      ['9007199254740993', 9_007_199_254_740_993n],
      ['9007199254740992', 2n ** 53n],
      ['9223372036854775807', 2n ** 63n - 1n],
      ['-9223372036854775808', -(2n ** 63n)],
      ['4294967296', 2 ** 32],
      ['"9007199254740993"', '9007199254740993'],
      ['1.5e300', 1.5e300],
      ['100000000000000000000', 1e20],
      ['-7', -7],
    ] as const;
    const properties = cases.map(([literal], n) => `"p${n}" : ${literal}`).join();
    const answer = await send('numbers', `\uFEFF{"text":${JSON.stringify(text)},"properties":{${properties}}}`);
    assert.equal(answer.status, 200, answer.text);
    const find = (digits: string) => json(destinationPath('numbers', `/messages?selector=p0%3D${digits}`));
    assert.equal((await find('9007199254740993')).items[0].properties.p0, '9007199254740993');
    assert.deepEqual((await find('9007199254740992')).items, []);
    const message = await (await client.consume('numbers')).receive();
    assert.equal(message?.text(), text);
    assert.deepEqual(
      Object.values(message.properties),
      cases.map(([, value]) => value),
    );
  });

  await t.test('refuses a property that no type holds', async () => {
    for (const literal of ['9223372036854775809', '-9223372036854775809', '9'.repeat(400), '1e999', '[1]', '{}']) {
      const answer = await send('refused', `{"properties":{"orderId":${literal}}}`);
      assertRefused(answer, 400, 'request-invalid');
      assert.match(answer.json.error.message, /orderId/);
    }
    for (const body of ['', '{', 'null', '{"properties":[]}', '{"__proto__":{"text":"a"}}']) {
      assertRefused(await send('refused', body), 400, 'request-invalid');
    }
    assertRefused(await ask(destinationPath('refused')), 404, 'destination-missing');
  });

  await t.test('takes any name for a property', async () => {
    for (const value of ['"a"', '9007199254740993']) {
      await send('names', `{"properties":{"__proto__":${value},"constructor":"b"}}`);
    }
    const { items } = await json(destinationPath('names', '/messages'));
    assert.deepEqual(
      items.map(({ properties }: { properties: object }) => JSON.stringify(properties)),
      ['{"__proto__":"a","constructor":"b"}', '{"__proto__":"9007199254740993","constructor":"b"}'],
    );
  });
});
