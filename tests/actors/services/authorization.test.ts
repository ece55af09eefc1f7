import assert from 'node:assert/strict';
import type { Destination } from '../../../model/destination/destination.js';
import { DLQ, poison, scenario } from '../consuming/support.js';
import type { Rig } from '../rig.js';
import {
  addProducer,
  contentsOf,
  exists,
  replyQueueOf,
  SCHEDULING,
  virtualDestinationsXml,
  withProperties,
} from './support.js';

const ENTRIES = `
  <authorizationEntry queue=">" read="admins" write="admins" admin="admins"/>
  <authorizationEntry queue="SHOP.>" read="readers" write="writers" admin="writers"/>
  <authorizationEntry queue="SHOP.OPEN" read="*"/>
  <authorizationEntry topic="NEWS" read="readers" admin="readers"/>
  <authorizationEntry topic="GOSSIP" read="*" admin="*"/>
  <authorizationEntry queue="FIXED" write="writers"/>
  <authorizationEntry queue="ActiveMQ.Statistics.>" write="writers"/>`;

const SECURED = {
  attributes: `populateJMSXUserID="true" ${SCHEDULING}`,
  elements: `
    ${virtualDestinationsXml('<compositeQueue name="SHOP.IN"><forwardTo><queue physicalName="PRIVATE"/></forwardTo></compositeQueue>')}
    <plugins>
      <statisticsBrokerPlugin/>
      <simpleAuthenticationPlugin anonymousAccessAllowed="true"/>
      <authorizationPlugin><map><authorizationMap>
        <authorizationEntries>${ENTRIES}</authorizationEntries>
      </authorizationMap></map></authorizationPlugin>
    </plugins>`,
};
const DENIED = { code: 'not-permitted' };

async function memberOf(rig: Rig, ...groups: string[]) {
  const client = rig.open();
  const { connectionId } = client;
  const principal = { userName: groups.join('+'), groups };
  await client.call({ kind: 'connect', clientId: connectionId, connectionId, reconnect: false, principal });
  return client;
}

scenario('rights are the union of the entries that match, and * is everyone', SECURED, async (_, rig) => {
  const [writer, reader, guest] = [await memberOf(rig, 'writers'), await memberOf(rig, 'readers'), await memberOf(rig)];
  await writer.send('queue://SHOP.OPEN', 'm', { headers: { userId: 'forged' } });
  assert.deepEqual(await contentsOf(guest, 'queue://SHOP.OPEN'), [['m']]);
  assert.equal((await reader.consume('queue://SHOP.*')).find('m').message.envelope.headers.userId, 'writers');
  await assert.rejects(
    reader.send('queue://SHOP.OPEN', 'm'),
    /"readers" is not authorized to write to "queue:..SHOP.OPEN"/,
  );
  await assert.rejects(addProducer(reader, ['queue://SHOP.OPEN']), DENIED);
  await assert.rejects(writer.consume('topic://UNLISTED'), DENIED);
});

scenario('a wildcard or a composite name reaches nothing that its parts would not', SECURED, async (_, rig) => {
  const client = await memberOf(rig, 'readers', 'writers');
  for (const names of [
    ['queue://>'],
    ['queue://*.A'],
    ['queue://SHOP.A', 'queue://PRIVATE'],
  ] satisfies Destination[][]) {
    await assert.rejects(client.consume(names), DENIED);
  }
  await client.send('queue://SHOP.A', 'allowed');
  const composite = ['queue://SHOP.A', 'queue://PRIVATE'];
  await assert.rejects(client.call({ ...client.sendOf('queue://SHOP.A', 'm'), composite } as never), DENIED);
  await assert.rejects(client.send('queue://PRIVATE', 'm', withProperties({ AMQ_SCHEDULED_DELAY: 1 })), DENIED);
  assert.deepEqual(
    [await contentsOf(client, 'queue://SHOP.A'), exists(rig, 'queue://PRIVATE')],
    [[['allowed']], false],
  );
});

scenario('only an admin creates or deletes a destination', SECURED, async (_, rig) => {
  const [writer, admin] = [await memberOf(rig, 'writers'), await memberOf(rig, 'admins')];
  await assert.rejects(writer.send('queue://FIXED', 'm'), DENIED);
  await assert.rejects(writer.call({ kind: 'createDestination', destination: 'queue://FIXED' }), DENIED);
  await admin.send('queue://FIXED', 'first');
  await writer.send('queue://FIXED', 'second');
  await assert.rejects(writer.call({ kind: 'deleteDestination', destination: 'queue://FIXED' }), DENIED);
  await admin.call({ kind: 'deleteDestination', destination: 'queue://FIXED' });
  await assert.rejects(writer.send('queue://FIXED', 'm'), DENIED);
});

scenario("the broker's own forwarding and dead letters need no right", SECURED, async (_, rig) => {
  const client = await memberOf(rig, 'readers', 'writers');
  await client.send('queue://SHOP.IN', 'forwarded');
  await client.send('queue://SHOP.A', 'bad');
  await poison(await client.consume('queue://SHOP.A'), 'bad');
  assert.deepEqual(await contentsOf(await memberOf(rig, 'admins'), 'queue://PRIVATE', DLQ), [['forwarded'], ['bad']]);
});

scenario('the broker replies only where the client could write', SECURED, async (_, rig) => {
  const client = await memberOf(rig, 'writers');
  const address = 'queue://ActiveMQ.Statistics.Broker';
  const { replyTo, replies } = await replyQueueOf(client);
  await assert.rejects(client.send(address, '', { headers: { replyTo: 'queue://PRIVATE' } }), DENIED);
  const browse = withProperties({ AMQ_SCHEDULER_ACTION: 'BROWSE' }, { headers: { replyTo } });
  await assert.rejects(client.send('topic://ActiveMQ.Scheduler.Management', '', browse), DENIED);
  await client.send(address, '', { headers: { replyTo } });
  assert.equal(replies.received.length, 1);
});

scenario('only the same user takes a connection over', SECURED, async (_, rig) => {
  const owner = await memberOf(rig, 'writers');
  const { connectionId } = owner;
  const reconnectAs = (userName: string) => {
    const principal = { userName, groups: [] };
    return rig.open().call({ kind: 'connect', clientId: connectionId, connectionId, reconnect: true, principal });
  };
  await assert.rejects(reconnectAs('other'), { code: 'client-id-in-use' });
  await owner.send('queue://SHOP.A', 'still connected');
  await reconnectAs('writers');
});

scenario('a durable subscription is destroyed only by a user who may read it', SECURED, async (_, rig) => {
  const connectAs = async (group: string) => {
    const client = rig.open();
    const principal = { userName: group, groups: [group] };
    const { connectionId } = client;
    await client.call({ kind: 'connect', clientId: 'shared', connectionId, reconnect: false, principal });
    return client;
  };
  const owner = await connectAs('readers');
  await owner.consume('topic://NEWS', { durableName: 'd' });
  await owner.close();
  const other = await connectAs('writers');
  await assert.rejects(other.call({ kind: 'deleteSubscription', name: 'd' }), DENIED);
  await assert.rejects(other.consume('topic://GOSSIP', { durableName: 'd' }), DENIED);
  await other.close();
  await (await connectAs('readers')).call({ kind: 'deleteSubscription', name: 'd' });
});
