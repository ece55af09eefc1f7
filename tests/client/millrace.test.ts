import { test } from 'node:test';
import { startBrokerProcess } from '../support/broker-process.js';
import { BROKER, runClientSuite } from './suite/suite.js';

test('the client against Millrace', async (t) => {
  const broker = await startBrokerProcess(t, BROKER);
  await runClientSuite(t, broker.openwirePort);
});
