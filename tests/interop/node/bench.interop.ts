import { test } from 'node:test';
import { runBenchSuite } from '../../bench/suite.js';
import { startActiveMq } from './support.js';

test('millrace bench against ActiveMQ', async (t) => runBenchSuite(t, await startActiveMq(t)));
