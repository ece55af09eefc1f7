// The names and the shapes of the answers are those of ActiveMQ 5.17 with Jolokia 1.7.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { destinationPath, brokerWithHttp, eventually } from './support.js';

const BROKER = 'org.apache.activemq:type=Broker,brokerName=my_b';
const EVICTING = `<destinationPolicy><policyMap><policyEntries><policyEntry topic="slow">
  <pendingMessageLimitStrategy><constantPendingMessageLimitStrategy limit="2"/></pendingMessageLimitStrategy>
</policyEntry></policyEntries></policyMap></destinationPolicy>`;

const queue = (name: string) => `${BROKER},destinationType=Queue,destinationName=${name}`;
const canonical = (name: string) =>
  `org.apache.activemq:brokerName=my_b,destinationName=${name},destinationType=Queue,type=Broker`;

test('Jolokia', async (t) => {
  const { ask, json, connect, admin } = await brokerWithHttp(t, 'brokerName="my:b" advisorySupport="false"', EVICTING);
  const get = (path: string) => json(`/api/jolokia/${path}`);
  const post = (body: unknown) => json('/api/jolokia', { body });
  const read = async (path: string) => (await get(`read/${path}`)).value;
  for (const name of ['q', 'q', 'r', 'a/b:c=d"e\'f!g h\\i'])
    await json(destinationPath(name, '/messages'), { body: { text: 'x' } });

  await t.test("KEDA's scaler gets the size of a queue", async () => {
    const headers = { 'content-type': 'application/json', origin: admin.url };
    const answer = await json(`/api/jolokia/read/${queue('q')}/QueueSize`, { headers, login: 'admin:admin' });
    const request = { mbean: canonical('q'), attribute: 'QueueSize', type: 'read' };
    assert.deepEqual(answer, { request, value: 2, timestamp: answer.timestamp, status: 200 });
    assert.ok(Number.isInteger(answer.timestamp) && Math.abs(answer.timestamp - Date.now() / 1000) < 600);
  });

  await t.test('one attribute is a value, and a list or all of them a map', async () => {
    assert.deepEqual(await read(`${canonical('q')}/QueueSize,Name`), { QueueSize: 2, Name: 'q' });
    assert.deepEqual((await post({ type: 'READ', mbean: queue('q'), attribute: ['Name'] })).value, { Name: 'q' });
    const all = await read(`${queue('q')}/`);
    assert.deepEqual(all, {
      ...all,
      EnqueueCount: 2,
      DequeueCount: 0,
      ConsumerCount: 0,
      DLQ: false,
      Subscriptions: [],
    });
    const own = await read(BROKER);
    assert.deepEqual(own, { ...own, BrokerName: 'my:b', TotalMessageCount: 4, Slave: false, MemoryPercentUsage: 0 });
    assert.ok(own.Queues.some(({ objectName }: { objectName: string }) => objectName === canonical('r')));
    assert.equal(await read(`${BROKER},service=Health/CurrentStatus`), 'Good');
    assert.equal((await json(`/api/jolokia?p=/read/${queue('r')}/QueueSize`)).value, 1);
  });

  await t.test('names are encoded as ActiveMQ does it, and paths escaped as Jolokia does', async () => {
    const encoded = 'a/b_c&amp;d_e_f!g h\\i';
    assert.deepEqual((await get(`search/${queue('a*')}`)).value, [canonical(encoded)]);
    assert.equal(await read(`${queue(encodeURI(encoded.replaceAll(/[!/]/g, '!$&')))}/QueueSize`), 1);
  });

  await t.test('a pattern reads each MBean that has the attribute', async () => {
    assert.deepEqual(await read(`${queue('%3F')}/QueueSize,Nope`), {
      [canonical('q')]: { QueueSize: 2 },
      [canonical('r')]: { QueueSize: 1 },
    });
    const inner = await post({ type: 'read', mbean: queue('?'), attribute: ['QueueSize', 'Name'], path: '*/Name' });
    assert.deepEqual(inner.value, { [canonical('q')]: 'q', [canonical('r')]: 'r' });
    assert.deepEqual((await get('search/*:destinationName=q,*')).value, [canonical('q')]);
    assert.deepEqual((await get('search/*:type=Broker,brokerName=*?canonicalNaming=false')).value, [BROKER]);
    assert.deepEqual((await get('search/java.lang:*')).value, []);
  });

  await t.test('subscriptions tell what they have lost and what waits for them', async () => {
    const [client, away] = [await connect({ 'client-id': 'cl:1' }), await connect({ 'client-id': 'cl:2' })];
    await away.subscribe('/topic/slow', { 'activemq.subscriptionName': 'off' });
    await away.disconnect();
    await client.subscribe('/topic/slow', { ack: 'client', 'activemq.prefetchSize': 1 });
    for (let count = 0; count < 10; count++) await client.send('/topic/slow', 'x', { persistent: true });

    const topic = `${BROKER},destinationType=Topic,destinationName=slow`;
    await eventually(async () => {
      const found = await read(`${topic},endpoint=Consumer,clientId=cl_1,*/DiscardedCount,PendingQueueSize,ClientId`);
      assert.deepEqual(Object.values(found), [{ DiscardedCount: 7, PendingQueueSize: 2, ClientId: 'cl:1' }]);
    });
    const [{ objectName }] = await read(`${BROKER}/InactiveDurableTopicSubscribers`);
    assert.match(objectName, /,clientId=cl_2,consumerId=Durable\(cl_2_off\),destinationName=slow,/);
    assert.deepEqual(await read(`${objectName}/Active,PendingQueueSize`), { Active: false, PendingQueueSize: 10 });
    assert.deepEqual(await read(`${topic}/QueueSize,ConsumerCount`), { QueueSize: 0, ConsumerCount: 2 });
  });

  await t.test('a failure is in the body, under the name of its Java exception', async () => {
    for (const [path, status, type] of [
      [`read/${queue('nope')}/QueueSize`, 404, 'InstanceNotFoundException'],
      [`read/${queue('q').replace('my_b', 'other')}/QueueSize`, 404, 'InstanceNotFoundException'],
      [`read/${queue('z*')}/QueueSize`, 404, 'InstanceNotFoundException'],
      [`read/${queue('q')}/constructor`, 404, 'AttributeNotFoundException'],
      [`read/${queue('q')}/QueueSize,Nope`, 404, 'AttributeNotFoundException'],
      [`read/${queue('*')}/Nope`, 400, 'IllegalArgumentException'],
      ['read/nonsense/x', 400, 'IllegalArgumentException'],
      ['read', 400, 'IllegalArgumentException'],
      ['bogus/x', 400, 'IllegalArgumentException'],
      [`exec/${queue('q')}/purge`, 403, 'SecurityException'],
    ] as const) {
      const answer = await get(path);
      assert.deepEqual([answer.status, answer.error_type.split('.').at(-1)], [status, type], path);
      assert.ok(answer.error.startsWith(`${answer.error_type} : `));
    }
    assert.equal(await read(`${queue('q')}/QueueSize`), 2);
    assert.match((await read(`${queue('q')}/QueueSize,Nope?ignoreErrors=true`)).Nope, /^ERROR: No such attribute/);
  });

  await t.test('a bulk request is answered in order, whatever its content type or path', async () => {
    const body = JSON.stringify([{ type: 'read', mbean: queue('r'), attribute: 'QueueSize' }, 7, { type: 'version' }]);
    for (const [path, type] of [
      ['/', 'application/x-www-form-urlencoded'],
      ['', 'text/json'],
      ['/read?ignoreErrors=true', 'application/json'],
    ] as const) {
      const answers = (await ask(`/api/jolokia${path}`, { body, headers: { 'content-type': type } })).json;
      assert.deepEqual([answers[0].value, answers[1].status, answers[2].value.protocol], [1, 400, '7.2']);
    }
    assert.equal((await post('{oops')).status, 400);
    assert.match((await post(Array.from({ length: 5001 }, () => ({})))).error, /at most 5000/);
  });
});
