import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connect } from '../../client/index.js';
import { millrace, startBrokerWithAdmin } from './support.js';

test('subscriptions says how much each durable one retains, the most first', async (t) => {
  const { url, at } = await startBrokerWithAdmin(t);
  await using keeper = await connect(url, { clientId: 'keeper' });
  for (const name of ['empty', 'full']) await (await keeper.consume(`topic://${name}`, { durable: name })).close();
  await keeper.send('topic://full', 'x'.repeat(10_240));
  const { stdout } = await millrace(t, ['subscriptions', ...at]);
  assert.match(stdout, /^CLIENT .* RETAINED\nkeeper +full +topic:\/\/full +away +1 +10\.\d KiB\nkeeper +empty .* 0 B$/);
});
