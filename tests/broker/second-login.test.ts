import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { make } from '../protocols/openwire-codec-support.js';
import { OpenWireClient, queue, textOf } from '../support/openwire-client.js';
import { startThreadedBroker } from '../support/threaded-broker.js';

const broker = await startThreadedBroker({
  elements: `<plugins><simpleAuthenticationPlugin><users>
    <authenticationUser username="ann" password="a" groups="guests"/>
    <authenticationUser username="bob" password="b" groups="users"/>
  </users></simpleAuthenticationPlugin>
  <authorizationPlugin><map><authorizationMap><authorizationEntries>
    <authorizationEntry queue=">" read="users" write="users" admin="users"/>
  </authorizationEntries></authorizationMap></map></authorizationPlugin></plugins>`,
});
after(() => broker.stop());
const [port = 0] = broker.ports;

async function loggedOut() {
  const client = await OpenWireClient.connect(port, { info: { userName: 'ann', password: 'a' } });
  await client.request(make('RemoveInfo', { objectId: { kind: 'ConnectionId', value: client.connectionId } }));
  return client;
}

test('a socket that has logged out can do nothing until it logs in again, and then has the new rights', async () => {
  const client = await loggedOut();
  const destination = queue();
  await assert.rejects(client.send(destination, 'logged out'), /not connected/);
  await client.logIn({ clientId: 'second', userName: 'bob', password: 'b' });
  await client.send(destination, 'again');
  await client.subscribe(destination);
  assert.equal(textOf(await client.receive()), 'again');
  await client.disconnect();
});

test('a second login needs a password of its own', async () => {
  const client = await loggedOut();
  await assert.rejects(client.logIn({ userName: 'bob', password: 'wrong' }), /password is invalid/);
  await client.closed;
});
