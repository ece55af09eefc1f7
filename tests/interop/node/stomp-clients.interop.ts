import assert from 'node:assert/strict';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import stompit from 'stompit';
import { ROOT } from '../../package/root.js';
import { WatchedProcess } from '../../support/broker-process.js';
import { certificateFile, sslContext } from '../../support/certificates.js';
import { StompClient } from '../../support/stomp-client.js';
import { brokerFor, users } from '../../support/threaded-broker.js';
import { outputOf } from './support.js';

/** Debian's packages are for this Python, whichever comes first on the path. */
const PYTHON = '/usr/bin/python3';
const ANN = { login: 'ann', passcode: 'se:cret' };
const USERS = users({ [ANN.login]: ANN.passcode });

async function nextIn(port: number, destination: string) {
  const client = await StompClient.connect(port, ANN);
  await client.subscribe(destination);
  return (await client.next()).body.toString();
}

test('python3-stomp sends, subscribes and acknowledges, in each version and over TLS', async (t) => {
  const { port, ports } = await brokerFor(t, ['stomp://127.0.0.1:0', 'stomp+ssl://127.0.0.1:0'], USERS + sslContext());
  const script = join(ROOT, 'tests', 'interop', 'node', 'stomp_client.py');
  const runs = [
    [port, '1.0', '/queue/a'],
    [port, '1.1', '/queue/b'],
    [ports[1], '1.2', '/queue/c', certificateFile('root.crt')],
  ];
  for (const run of runs) {
    const program = new WatchedProcess(t, [PYTHON, '-X', 'utf8', script, ...run.map(String)]);
    assert.deepEqual(await outputOf(program), ['one a:b', 'größe a:b', 'not acknowledged a:b', 'acknowledged']);
    assert.equal(await nextIn(port, String(run[2])), 'not acknowledged');
  }
});

test('stompit sends, subscribes and acknowledges', async (t) => {
  const { port } = await brokerFor(t, ['stomp://127.0.0.1:0'], USERS);
  const client = await new Promise<stompit.Client>((resolve, reject) => {
    const options = { host: '127.0.0.1', port, connectHeaders: { host: '/', ...ANN } };
    stompit.connect(options, (error, connected) => (error ? reject(error) : resolve(connected)));
  });
  const bodies = ['one', 'größe', 'not acknowledged'];
  for (const body of bodies) client.send({ destination: '/queue/q' }).end(body);

  const received: string[] = [];
  await new Promise<void>((resolve, reject) => {
    client.subscribe({ destination: '/queue/q', ack: 'client-individual' }, (error, message) => {
      if (error) return reject(error);
      text(message).then((body) => (received.push(body) < bodies.length ? client.ack(message) : resolve()), reject);
    });
  });
  await new Promise((resolve) => client.disconnect(resolve));
  assert.deepEqual(received, bodies);
  assert.equal(await nextIn(port, '/queue/q'), 'not acknowledged');
});
