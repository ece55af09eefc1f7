import assert from 'node:assert/strict';
import { test } from 'node:test';
import { STOMP_VERSIONS, type StompVersion } from '../../protocols/stomp/frame.js';
import { StompHandler } from '../../protocols/stomp/stomp-handler.js';
import { startProtocolRig } from '../support/recording-transport.js';
import { ServerFrameReader, stompFrame, type ServerFrame, type StompHeaders } from '../support/stomp-client.js';

// Input beyond the specification that ActiveMQ accepts, and that clients rely on.

const destination = '/queue/q';

/** `say` gives the frames that the broker answers with. */
async function open(version: StompVersion = '1.2') {
  const { transport, host, settle, stomp } = await startProtocolRig();
  const handler = new StompHandler(transport, host, stomp);
  const say = async (command: string, headers: StompHeaders = {}, body = '') => {
    handler.receive(stompFrame(command === 'CONNECT' ? '1.0' : version, command, headers, body));
    await settle();
    return new ServerFrameReader(version).read(Buffer.concat(transport.writes.splice(0)));
  };
  return { say, transport };
}

async function connect(version: StompVersion = '1.2') {
  const { say } = await open(version);
  await say('CONNECT', { 'accept-version': version });
  return say;
}

const commandsOf = (frames: ServerFrame[]) => frames.map(({ command }) => command).join(' ');

test('headers with JMS names set the fields, and win over the STOMP names', async () => {
  const say = await connect();
  await say('SUBSCRIBE', { destination, id: 1 });
  const cases: [sent: StompHeaders, name: string, value: string | undefined][] = [
    [{ JMSDeliveryMode: 2, persistent: false }, 'persistent', 'true'],
    [{ JMSDeliveryMode: 'persistent' }, 'persistent', 'true'],
    [{ persistent: true, JMSDeliveryMode: 1 }, 'persistent', undefined],
    [{ JMSDeliveryMode: 'NON_PERSISTENT' }, 'persistent', undefined],
    [{ JMSPriority: 77, priority: 1 }, 'priority', '9'],
    [{ JMSExpiration: 9e12, expires: 1 }, 'expires', '9000000000000'],
    [{ JMSTimestamp: 5 }, 'timestamp', '5'],
    [{ JMSType: 'a', type: 'b' }, 'type', 'a'],
    [{ JMSCorrelationID: 'a' }, 'correlation-id', 'a'],
    [{ JMSReplyTo: 'a' }, 'reply-to', '/queue/a'],
    [{ JMSReplyTo: 'topic://a' }, 'reply-to', '/topic/a'],
    [{ JMSRedelivered: true }, 'redelivered', 'true'],
    [{ JMSXDeliveryCount: 3 }, 'redelivered', 'true'],
    [{ JMSXDeliveryCount: 0, JMSRedelivered: 'no' }, 'redelivered', undefined],
  ];
  for (const [sent, name, value] of cases) {
    const [message] = await say('SEND', { destination, ...sent });
    assert.equal(message?.command, 'MESSAGE');
    assert.equal(message.headers.get(name), value, JSON.stringify(sent));
    assert.ok(!message.lines.some(([header]) => header.startsWith('JMS')));
  }
  const [other] = await say('SEND', { destination, JMSMessageID: 'a' });
  assert.equal(other?.headers.get('JMSMessageID'), 'a');
  const [error] = await say('SEND', { destination, JMSDeliveryMode: 'yes' });
  assert.match(error?.headers.get('message') ?? '', /"JMSDeliveryMode" must be 1, 2/);
});

test('an option of a subscription that cannot be read leaves the default', async () => {
  const say = await connect();
  const options = ['ack', 'activemq.prefetchSize', 'activemq.priority', 'activemq.maximumPendingMessageLimit'];
  for (const option of [...options, 'activemq.subcriptionName', 'content-length']) {
    for (const value of ['', 'undefined', '1.0']) {
      await say('SEND', { destination });
      assert.equal(commandsOf(await say('SUBSCRIBE', { destination, id: 1, [option]: value })), 'MESSAGE', option);
      await say('UNSUBSCRIBE', { id: 1 });
    }
  }
});

test('activemq.selector and activemq.browser work as their plain names do', async () => {
  const say = await connect();
  for (const colour of ['red', 'blue']) await say('SEND', { destination, colour }, colour);
  const options = { 'activemq.selector': "colour = 'blue'", 'activemq.browser': true };
  const frames = await say('SUBSCRIBE', { destination, id: 1, ...options });
  assert.deepEqual(
    frames.map(({ headers, body }) => headers.get('browser') ?? body.toString()),
    ['blue', 'end'],
  );
});

test('an UNSUBSCRIBE may spell its destination otherwise', async () => {
  const say = await connect('1.0');
  await say('SUBSCRIBE', { destination });
  assert.equal(commandsOf(await say('UNSUBSCRIBE', { destination: 'q', receipt: 1 })), 'RECEIPT');
  assert.deepEqual(await say('SEND', { destination }), []);
});

test('CONNECTED names both brokers, and answers a receipt', async () => {
  const [connected] = await (await open()).say('CONNECT', { receipt: 'r' });
  assert.match(connected?.headers.get('server') ?? '', /^ActiveMQ\/5\.17\.2 \(Millrace\/\d[^ ]*\)$/);
  assert.deepEqual([connected?.headers.get('receipt-id'), connected?.headers.get('response-id')], ['r', 'r']);
});

test('frames before CONNECT have no effect, and the client may still connect', async () => {
  const { say } = await open();
  const [error] = await say('SEND', { destination, receipt: 'r' });
  assert.deepEqual([error?.command, error?.headers.get('receipt-id')], ['ERROR', 'r']);
  assert.deepEqual(await say('DISCONNECT'), []);
  assert.equal(commandsOf(await say('CONNECT')), 'CONNECTED');
  assert.deepEqual(await say('SUBSCRIBE', { destination }), []);
});

test('the 101st frame before CONNECT closes the connection', async () => {
  const { say, transport } = await open();
  for (let count = 0; count < 100; count++) await say('ACK');
  assert.equal(transport.isClosed, false);
  await say('ACK');
  assert.equal(transport.isClosed, true);
});

test('heart-beats may have a sign', async () => {
  const [connected] = await (await open()).say('CONNECT', { 'heart-beat': '-1,+500,' });
  assert.equal(connected?.headers.get('heart-beat'), '500,0');
});

/** A client that holds one message, and the headers with which its version names that. */
async function subscriptionQueueOne(version: StompVersion) {
  const say = await connect(version);
  await say('SEND', { destination, persistent: true });
  const [message] = await say('SUBSCRIBE', { destination, id: 's', ack: 'client' });
  const messageId = { 'message-id': message?.headers.get('message-id') ?? '' };
  const naming = {
    '1.0': messageId,
    '1.1': { ...messageId, subscription: 's' },
    '1.2': { id: message?.headers.get('ack') ?? '' },
  }[version];
  return { say, naming: { ...naming, receipt: 1 } as StompHeaders };
}

for (const version of STOMP_VERSIONS) {
  test(`in STOMP ${version} an ACK or a NACK after UNSUBSCRIBE is no error, and the message comes again`, async () => {
    const { say, naming } = await subscriptionQueueOne(version);
    await say('SUBSCRIBE', { destination: '/queue/other', id: 'o', ack: 'client' });
    await say('UNSUBSCRIBE', { id: 's' });
    for (const command of ['ACK', 'NACK']) assert.equal(commandsOf(await say(command, naming)), 'RECEIPT');
    const [again] = await say('SUBSCRIBE', { destination, id: 't' });
    assert.equal(again?.headers.get('redelivered'), 'true');
  });

  test(`in STOMP ${version} a transaction is told that such an ACK consumes nothing`, async () => {
    const { say, naming } = await subscriptionQueueOne(version);
    await say('BEGIN', { transaction: 't' });
    await say('UNSUBSCRIBE', { id: 's' });
    const answers = [
      ...(await say('ACK', { ...naming, transaction: 't' })),
      ...(await say('COMMIT', { transaction: 't', receipt: 2 })),
    ];
    assert.equal(commandsOf(answers), version === '1.0' ? 'ERROR RECEIPT' : 'RECEIPT ERROR');
  });

  test(`in STOMP ${version} an ACK of nothing is an error while no subscription has closed`, async () => {
    const { say, naming } = await subscriptionQueueOne(version);
    assert.equal(commandsOf([...(await say('ACK', naming)), ...(await say('ACK', naming))]), 'RECEIPT ERROR');
  });

  test(`in STOMP ${version} an ACK may be repeated within its transaction`, async () => {
    const { say, naming } = await subscriptionQueueOne(version);
    await say('BEGIN', { transaction: 't' });
    for (let count = 0; count < 2; count++) {
      assert.equal(commandsOf(await say('ACK', { ...naming, transaction: 't' })), 'RECEIPT');
    }
    assert.equal(commandsOf(await say('COMMIT', { transaction: 't', receipt: 2 })), 'RECEIPT');
    await say('UNSUBSCRIBE', { id: 's' });
    assert.deepEqual(await say('SUBSCRIBE', { destination, id: 't' }), []);
  });
}
