import assert from 'node:assert/strict';
import { test } from 'node:test';
import { make } from '../protocols/openwire-codec-support.js';
import { OpenWireClient, queue } from '../support/openwire-client.js';
import { StompClient, stompFrame, type StompHeaders } from '../support/stomp-client.js';
import { brokerFor, users } from '../support/threaded-broker.js';

const AUTO = ['auto://127.0.0.1:0'];
const ANN = { login: 'ann', passcode: 'ann-secret' };

async function stompAnswer(port: number, headers: StompHeaders) {
  const client = new StompClient(port);
  client.socket.write(stompFrame('1.0', 'CONNECT', { 'accept-version': '1.2', ...headers }));
  const { command, headers: answer } = await client.take(() => true);
  await (command === 'ERROR' ? client.closed : client.destroy());
  return answer.get('message') ?? command;
}

test('STOMP: a bad login gets the same answer whatever was wrong, and the log has no password', async (t) => {
  const { port, records, logged } = await brokerFor(t, AUTO, users({ ann: 'ann-secret' }));
  assert.equal(await stompAnswer(port, ANN), 'CONNECTED');
  const bad: StompHeaders[] = [
    { login: 'ann', passcode: 'wrong-secret' },
    { login: 'ann', passcode: '' },
    { login: 'ann' },
    { passcode: 'ann-secret' },
    { login: 'nobody', passcode: '' },
    {},
  ];
  for (const headers of bad) {
    assert.equal(await stompAnswer(port, headers), `User name [${headers.login ?? null}] or password is invalid.`);
  }
  assert.match(
    await stompAnswer(port, { login: 'ann', passcode: 'long-secret'.repeat(1000) }),
    /"passcode".* over the limit/,
  );
  await logged(/over the limit/);
  assert.match(String((await logged(/A login has failed, as "nobody"/)).fields?.peer), /^127\.0\.0\.1:\d+$/);
  assert.doesNotMatch(JSON.stringify(records), /secret/);
});

test('STOMP: a password with a colon or a backslash works escaped or not', async (t) => {
  const { port } = await brokerFor(t, AUTO, users({ ann: 'a:b\\n' }));
  for (const passcode of ['a:b\\n', 'a\\cb\\\\n'])
    assert.equal(await stompAnswer(port, { ...ANN, passcode }), 'CONNECTED');
});

test('nothing that comes before a login, or after a failed one, is acted on', async (t) => {
  const { port } = await brokerFor(t, AUTO, users({ ann: 'ann-secret' }));
  const send = stompFrame('1.0', 'SEND', { destination: '/queue/q' }, 'sneaked in');
  const bad = stompFrame('1.0', 'CONNECT', { ...ANN, passcode: 'wrong' });
  for (const frames of [[send], [bad, send], [bad, stompFrame('1.0', 'CONNECT', ANN), send]]) {
    const client = new StompClient(port, '1.0');
    client.socket.write(Buffer.concat(frames));
    await client.closed;
    assert.deepEqual(
      client.frames.map(({ command }) => command),
      ['ERROR'],
    );
  }

  const client = new OpenWireClient(port);
  await client.next('BrokerInfo');
  await assert.rejects(client.request(client.message(queue('q'), 'too early')), /before the ConnectionInfo/);
  await assert.rejects(client.logIn({ userName: 'ann', password: 'wrong' }), {
    message: 'java.lang.SecurityException: User name [ann] or password is invalid.',
  });
  const connectionId = { kind: 'ConnectionId', value: client.connectionId } as const;
  client.write(
    make('ConnectionInfo', { connectionId, clientId: 'c', userName: 'ann', password: 'ann-secret' }),
    client.message(queue('q'), 'too late'),
  );
  await client.closed;

  const good = await OpenWireClient.connect(port, { info: { userName: 'ann', password: 'ann-secret' } });
  await good.request(good.message(queue('q'), 'let in'));
  assert.deepEqual(await (await StompClient.connect(port, ANN)).drain('/queue/q'), ['let in']);
});

test('a failed login does not take the place of a connection with the same id', async (t) => {
  const { port } = await brokerFor(t, AUTO, users({ ann: 'ann-secret' }));
  const good = await OpenWireClient.connect(port, { info: { userName: 'ann', password: 'ann-secret' } });
  const { connectionId } = good;
  await assert.rejects(OpenWireClient.connect(port, { connectionId, info: { failoverReconnect: true } }), /Security/);
  await good.sync();
});

test('anonymous access is for clients that give no credentials, not for those that give bad ones', async (t) => {
  const { port } = await brokerFor(t, AUTO, users({ ann: 'ann-secret' }, 'anonymousAccessAllowed="true"'));
  await Promise.all([StompClient.connect(port), OpenWireClient.connect(port)]);
  assert.match(await stompAnswer(port, { ...ANN, passcode: 'wrong' }), /invalid/);
});

test('a reload swaps the users on every shard, keeps who is connected, and cannot turn logins off', async (t) => {
  const broker = await brokerFor(t, AUTO, users({ ann: 'ann-secret' }));
  const connected = await StompClient.connect(broker.port, ANN);
  await broker.reload(users({ bob: 'bob-secret' }));
  await assert.rejects(broker.reload(''), /Authentication cannot be turned off/);
  for (let count = 0; count < 6; count++) {
    for (const headers of [ANN, {}]) assert.match(await stompAnswer(broker.port, headers), /invalid/);
    assert.equal(await stompAnswer(broker.port, { login: 'bob', passcode: 'bob-secret' }), 'CONNECTED');
  }
  await connected.send('/queue/q', 'still here');
});
