import assert from 'node:assert/strict';
import { test } from 'node:test';
import { numbers } from './client.js';
import { Rig } from './rig.js';

void test('a restart keeps exactly the persistent messages that were not acknowledged', async () => {
  const rig = await Rig.start();
  const client = await rig.connect();
  await client.send('queue://A', numbers(0, 5));
  await client.send('queue://A', 'fleeting', { persistent: false });
  const consumer = await client.consume('queue://A');
  assert.deepEqual(consumer.texts, [...numbers(0, 5), 'fleeting']);
  await consumer.acknowledge('1');

  const heir = await (await (await rig.restart()).connect()).consume('queue://A');
  assert.deepEqual(heir.texts, numbers(2, 5));
});
