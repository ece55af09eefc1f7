import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertRefused, destinationPath, brokerWithHttp } from './support.js';

test('a request can name its broker, and each answer names the one that it reached', async (t) => {
  const { ask, json } = await brokerWithHttp(t, 'brokerName="süd 1"');
  await json(destinationPath('orders', '/messages'), { body: { text: 'kept' } });

  const { paths } = await json('/api/openapi.json');
  let refused = 0;
  for (const template of Object.keys(paths).filter((path) => path.startsWith('/api/'))) {
    for (const method of Object.keys(paths[template])) {
      assert.ok(paths[template][method].parameters.some(({ name }: { name: string }) => name === 'broker'));
      const path = `${template.replace(/{.+?}/g, 'orders')}?broker=nord`;
      const answer = await ask(path, { method, body: method === 'post' ? {} : undefined });
      assertRefused(answer, 409, 'broker-mismatch');
      assert.equal(answer.headers['millrace-broker'], 's%C3%BCd%201');
      refused++;
    }
  }
  assert.ok(refused > 20);
  assertRefused(await ask(destinationPath('orders', '/purge?broker='), { body: {} }), 409, 'broker-mismatch');

  const purged = await ask(destinationPath('orders', '/purge?broker=s%C3%BCd+1'), { body: {} });
  assert.deepEqual([purged.json.changed, purged.headers['millrace-broker']], [1, 's%C3%BCd%201']);
  assert.equal((await ask('/healthz')).headers['millrace-broker'], undefined);
});
