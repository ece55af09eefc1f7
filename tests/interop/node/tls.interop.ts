import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { problemsOf } from '../../config/support.js';
import { startBrokerProcess, temporaryFolder } from '../../support/broker-process.js';
import { certificateFile, sslContext, STORE_PASSWORD } from '../../support/certificates.js';
import { users } from '../../support/threaded-broker.js';
import { compileJava } from './support.js';

const STORES = {
  keyStore: 'broker.p12',
  keyStorePassword: STORE_PASSWORD,
  trustStore: 'trust.p12',
  trustStorePassword: STORE_PASSWORD,
};

/** Java's own way of being told about certificates. */
function javaSsl(keyStore?: string) {
  const stores = Object.entries({ trustStore: 'trust.p12', ...(keyStore && { keyStore }) });
  return Object.fromEntries(
    stores.flatMap(([name, file]) => [
      [`javax.net.ssl.${name}`, certificateFile(file)],
      [`javax.net.ssl.${name}Password`, STORE_PASSWORD],
    ]),
  );
}

async function portsOf(t: TestContext, uris: string[], elements: string) {
  const { records } = await startBrokerProcess(t, { uris, elements });
  return records.filter((record) => 'scheme' in record).map(({ port }) => Number(port));
}

const outcomes = (lines: string[]) =>
  lines.filter((line) => /^(ok|failed)/.test(line)).map((line) => line.split(':')[0]);

test('the Java client speaks TLS, with and without a certificate of its own', async (t) => {
  const uris = [
    'ssl://127.0.0.1:0',
    'auto+nio+ssl://127.0.0.1:0?wantClientAuth=true',
    'nio+ssl://127.0.0.1:0?needClientAuth=true',
    'ssl://127.0.0.1:0?transport.needClientAuth=true&transport.enabledProtocols=TLSv1.2',
  ];
  const [ports, program] = await Promise.all([portsOf(t, uris, sslContext(STORES)), compileJava(t, 'RoundTrip')]);
  const urls = ports.map((port) => `ssl://127.0.0.1:${port}`);
  const overNio = `nio+ssl://127.0.0.1:${ports[2]}`;
  assert.deepEqual(await program.run([...urls, overNio], javaSsl('client.p12')), ['ok', 'ok', 'ok', 'ok', 'ok']);
  for (const keyStore of [undefined, 'stranger.p12']) {
    // Java shows no certificate whose issuer the broker has not named.
    assert.deepEqual(outcomes(await program.run(urls, javaSsl(keyStore))), ['ok', 'ok', 'failed', 'failed']);
  }
});

test('the Java client logs in through an auto connector', async (t) => {
  const [[port], program] = await Promise.all([
    portsOf(t, ['auto://127.0.0.1:0'], users({ ann: 'secret' })),
    compileJava(t, 'RoundTrip'),
  ]);
  const url = (password: string) => `tcp://127.0.0.1:${port}?jms.userName=ann&jms.password=${password}`;
  assert.deepEqual(await program.run([url('secret'), url('wrong')]), [
    'ok',
    'failed: javax.jms.JMSSecurityException: User name [ann] or password is invalid.',
  ]);
});

test('the command that a JKS file gets makes a key store that serves', async (t) => {
  const folder = temporaryFolder(t);
  const keyStore = join(folder, "ann's broker.jks");
  copyFileSync(certificateFile('broker.jks'), keyStore);
  const [problem = ''] = problemsOf(`<broker>${sslContext({ ...STORES, keyStore })}</broker>`);
  const passwords = `-srcstorepass ${STORE_PASSWORD} -deststorepass ${STORE_PASSWORD}`;
  execSync(`${problem.slice(problem.indexOf('keytool'))} ${passwords}`, { stdio: 'pipe' });

  const converted = sslContext({ ...STORES, keyStore: join(folder, "ann's broker.p12") });
  const [[port], program] = await Promise.all([
    portsOf(t, ['ssl://127.0.0.1:0'], converted),
    compileJava(t, 'RoundTrip'),
  ]);
  assert.deepEqual(await program.run([`ssl://127.0.0.1:${port}`], javaSsl()), ['ok']);
});
