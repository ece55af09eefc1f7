import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { BrokerProcess, READY, temporaryFolder, writeConfiguration } from '../support/broker-process.js';
import { StompClient } from '../support/stomp-client.js';

const skip = process.platform === 'win32' && 'Windows cannot send signals';
const RELOADED = 'have been reloaded';
const elements = '<plugins><jaasAuthenticationPlugin/></plugins>';

function launch(t: TestContext) {
  const folder = temporaryFolder(t);
  const setUsers = (users: string) => writeFileSync(join(folder, 'user'), users);
  writeFileSync(
    join(folder, 'login.config'),
    'activemq-domain { org.apache.activemq.jaas.PropertiesLoginModule required; };',
  );
  setUsers('ann=first');
  const broker = new BrokerProcess(t, { folder, elements, workers: 2 });
  async function admits(passcode: string) {
    const client = new StompClient(broker.stompPort);
    t.after(() => client.destroy());
    client.write('CONNECT', { login: 'ann', passcode });
    return (await client.take(() => true)).command === 'CONNECTED';
  }
  return { broker, folder, setUsers, admits };
}

test('SIGHUP brings in new passwords, and says what needs a restart', { skip }, async (t) => {
  const { broker, folder, setUsers, admits } = launch(t);
  await broker.waitForLine(READY);
  setUsers('ann=second');
  writeConfiguration(folder, { elements, attributes: 'brokerName="other"' });
  broker.child.kill('SIGHUP');
  await broker.waitForLine(RELOADED);
  assert.deepEqual([await admits('first'), await admits('second')], [false, true]);
  assert.match(broker.stdout, /need a restart: brokerName"/);
  assert.deepEqual(await broker.stop(), { code: 0, signal: null });
});

test('a file that no longer loads is logged, the users stay, and a later SIGHUP works', { skip }, async (t) => {
  const { broker, setUsers, admits } = launch(t);
  await broker.waitForLine(READY);
  setUsers('ann=ENC(hunter2)');
  broker.child.kill('SIGHUP');
  await broker.waitForLine('Nothing has been reloaded');
  assert.match(broker.stdout, /user:1: this password is encrypted/);
  assert.doesNotMatch(broker.stdout + broker.stderr, /hunter2/);
  assert.equal(await admits('first'), true);
  setUsers('ann=second');
  broker.child.kill('SIGHUP');
  await broker.waitForLine(RELOADED);
  assert.equal(await admits('second'), true);
});

test('a SIGHUP during the start takes effect after it', { skip }, async (t) => {
  const { broker, setUsers, admits } = launch(t);
  await broker.waitForLine('Millrace is starting');
  setUsers('ann=second');
  broker.child.kill('SIGHUP');
  await broker.waitForLine(RELOADED);
  assert.equal(await admits('second'), true);
});
