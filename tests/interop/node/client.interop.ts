import { test } from 'node:test';
import { BROKER, runClientSuite } from '../../client/suite/suite.js';
import { startActiveMq } from './support.js';

test('the client against ActiveMQ', async (t) => {
  const broker = await startActiveMq(t, BROKER);
  await runClientSuite(t, broker.openwirePort);
});
