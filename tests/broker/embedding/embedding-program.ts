// Starts and stops brokers, with and without failures. The program never calls `process.exit`, so it ends only if the
// brokers leave no handle open.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runBroker } from '../../../broker/run-broker.js';
import { StartupError } from '../../../model/errors.js';
import { OpenWireClient } from '../../support/openwire-client.js';
import { StompClient } from '../../support/stomp-client.js';
import { settingsFor } from '../../support/threaded-broker.js';

const [, , dataFolder = ''] = process.argv;
const options = { settings: settingsFor(), dataFolder, workers: 2, log: () => {} };

const broker = await runBroker(options);
const [openwirePort = 0, stompPort = 0] = broker.listeners.map(({ port }) => port);
const openwire = await OpenWireClient.connect(openwirePort);
const stomp = await StompClient.connect(stompPort, { 'heart-beat': '60000,60000' });
await stomp.send('/queue/q', 'x', { persistent: true });

const clashing = settingsFor(['tcp://127.0.0.1:0', `stomp://127.0.0.1:${stompPort}`], 'persistent="false"');
await assert.rejects(runBroker({ ...options, settings: clashing }), /the port is in use/);
await Promise.all([broker.stop(), broker.stop(), openwire.closed, stomp.closed]);

// This fails while the shards are still loading.
writeFileSync(join(dataFolder, 'millrace', 'data.mdb'), '');
await assert.rejects(runBroker({ ...options, workers: 4 }), StartupError);
console.log('done');
