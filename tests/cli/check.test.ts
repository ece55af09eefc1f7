import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { digestPassword } from '../../model/support/passwords.js';
import { broker, install, withPlugins } from '../config/support.js';
import { ROOT } from '../package/root.js';
import { MILLRACE, READY, WatchedProcess } from '../support/broker-process.js';
import { millrace } from './support.js';

test('check exits 0 with its warnings, and makes nothing', async (t) => {
  const { home, file } = install(t, { 'activemq.xml': broker('', 'dataDirectory="${activemq.data}"\nuseJmx="true"') });
  assert.deepEqual(await millrace(t, ['check', file]), {
    code: 0,
    stdout: 'Millrace can run this configuration, with 1 warning.',
    stderr: `${file}:2: useJmx in <broker> has no effect in Millrace; it can be removed\n`,
  });
  assert.deepEqual(readdirSync(home), ['conf']);
});

test('check and start give every problem at once, in the same words', async (t) => {
  const plugins =
    '\n<jaasDualAuthenticationPlugin/>\n<redeliveryPlugin/>\n<timeStampingBrokerPlugin ttlCeiling="${ttl}"/>';
  const { file } = install(t, { 'activemq.xml': withPlugins(plugins, 'persistant="true"') });
  const checked = await millrace(t, ['check', file, '--json']);
  assert.deepEqual([checked.code, checked.stdout], [1, '']);
  assert.deepEqual(
    checked.stderr
      .trimEnd()
      .split('\n')
      .map((line) => line.slice(0, line.indexOf(': '))),
    [1, 2, 3, 4].map((line) => `${file}:${line}`),
  );
  assert.deepEqual(await millrace(t, ['start', '--config', file]), checked);
});

test('--json gives the effective settings, with no secret and no position', async (t) => {
  const user = '<authenticationUser username="ann" password="${password}" groups="a"/>';
  const keyStore = join(ROOT, 'tests', 'certificates', 'client.pem');
  const xml = broker(
    `<plugins><simpleAuthenticationPlugin><users>${user}</users></simpleAuthenticationPlugin></plugins>
    <sslContext><sslContext keyStore="${keyStore}" keyStorePassword="\${password}"/></sslContext>`,
    'brokerName="${name}" useJmx="false"',
  );
  const { file } = install(t, { 'activemq.xml': xml });
  const { code, stdout } = await millrace(t, ['check', '--json', file, '--property', 'name=a=b', '-Dpassword=hunter2']);
  assert.equal(code, 0);
  const { brokerName, authentication, sslContext } = JSON.parse(stdout);
  assert.deepEqual([brokerName, authentication.users], ['a=b', [{ userName: 'ann', groups: ['a'] }]]);
  assert.ok(sslContext.certificateChain.length > 0);
  assert.doesNotMatch(stdout, new RegExp(`hunter2|${digestPassword('hunter2')}|PRIVATE KEY|"line"|activemq\\.xml`));
});

test('a --property without a name is refused, and not repeated', async (t) => {
  const { code, stderr } = await millrace(t, ['check', 'a.xml', '--property', 'hunter2']);
  assert.deepEqual([code, stderr], [1, "error: option '--property' takes NAME=VALUE\n"]);
});

test("start keeps its store in a folder of its own beside KahaDB's files, unless --data says otherwise", async (t) => {
  const store = '<persistenceAdapter><kahaDB directory="${activemq.conf}/${store}"/></persistenceAdapter>';
  const { home, conf, file } = install(t, { 'activemq.xml': broker(store).replace('61616', '0'), 'old/db.data': '' });
  const start = [...MILLRACE, 'start', '--config', file, '--property', 'store=old', '--workers', '1'];
  await new WatchedProcess(t, [...start, '--data', join(home, 'new')]).waitForLine(READY);
  assert.deepEqual([readdirSync(join(home, 'new')), readdirSync(join(conf, 'old'))], [['millrace'], ['db.data']]);
  const beside = new WatchedProcess(t, start);
  await beside.waitForLine(READY);
  assert.match(beside.stdout, /holds KahaDB's files/);
  assert.deepEqual(readdirSync(join(conf, 'old')).toSorted(), ['db.data', 'millrace']);
});

test('check says who may log in over HTTP', async (t) => {
  const said = async (files: Record<string, string>) => {
    const { file } = install(t, {
      'activemq.xml': `<beans>${broker()}<import resource="jetty.xml"/></beans>`,
      ...files,
    });
    return (await millrace(t, ['check', file])).stdout;
  };
  assert.match(await said({}), /^HTTP needs no login/);
  assert.match(await said({ 'jetty-realm.properties': '' }), /^HTTP needs a login, and nobody may log in; put a user/);
  assert.match(
    await said({ 'jetty-realm.properties': 'ann: a, admin\nbob: b, user' }),
    /^HTTP needs a login\. May change things: "ann"\. May only look: "bob"\./,
  );
});
