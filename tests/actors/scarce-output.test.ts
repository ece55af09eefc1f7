import assert from 'node:assert/strict';
import { LEAST_ALLOWANCE_BYTES } from '../../model/limits.js';
import { testInAnyOrder } from './scenarios.js';

const QUEUE = 'queue://work';
const BODY = 'x'.repeat(20_000);

testInAnyOrder('while output is scarce, a client that does not read loses the credit that it had', async (rig) => {
  const [reader, sender] = [await rig.connect(), await rig.connect()];
  const consumer = await reader.consume(QUEUE);
  reader.congested = true;
  for (const { memory } of rig.systems) memory.frames = { unchargedBytes: 0, isOutputScarce: true };
  for (let count = 0; count < 10; count++) await sender.send(QUEUE, BODY);
  assert.equal(consumer.received.length, Math.ceil(LEAST_ALLOWANCE_BYTES / BODY.length));
  reader.congested = false;
  await rig.settle();
  assert.equal(consumer.received.length, 10);
});
