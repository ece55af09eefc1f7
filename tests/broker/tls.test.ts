import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:net';
import { test } from 'node:test';
import type { ConnectionOptions, TLSSocket } from 'node:tls';
import { certificateFile, clientTls, sslContext, tlsSocket } from '../support/certificates.js';
import { OpenWireClient, queue } from '../support/openwire-client.js';
import { StompClient } from '../support/stomp-client.js';
import { brokerFor } from '../support/threaded-broker.js';

const STOMP = 'stomp+ssl://127.0.0.1:0';

async function isLetIn(port: number, options: ConnectionOptions) {
  const client = new StompClient(tlsSocket(port, options));
  const answer = await client.handshake().catch(() => null);
  await client.destroy();
  return answer !== null;
}

/** Returns the identities that are allowed to connect. */
async function admitted(port: number, identities: (string | undefined)[]) {
  const answers = await Promise.all(identities.map((identity) => isLetIn(port, clientTls(identity))));
  return identities.filter((_, index) => answers[index]);
}

test('messages cross between OpenWire and STOMP over TLS, well beyond what the sockets can hold', async (t) => {
  const { ports } = await brokerFor(t, ['nio+ssl://127.0.0.1:0', STOMP], sslContext());
  const [openwirePort = 0, stompPort = 0] = ports;
  const producer = await OpenWireClient.connect(tlsSocket(openwirePort));
  const bodies = Array.from({ length: 40 }, (_, index) => String(index).padEnd(300_000, '.'));
  for (const body of bodies) await producer.request(producer.message(queue('q'), body));
  const consumer = await StompClient.connect(tlsSocket(stompPort));
  await consumer.subscribe('/queue/q');
  assert.deepEqual(await consumer.texts(bodies.length), bodies);
  await consumer.disconnect();
});

test('needClientAuth lets in only trusted certificates, and wantClientAuth also none', async (t) => {
  const uris = ['', '?wantClientAuth=true', '?transport.needClientAuth=true'].map((query) => STOMP + query);
  const { ports, logged } = await brokerFor(t, uris, sslContext());
  const all = [undefined, 'client.pem', 'stranger.pem', 'expired.pem'];
  const results = await Promise.all(ports.map((port) => admitted(port, all)));
  assert.deepEqual(results, [all, [undefined, 'client.pem'], ['client.pem']]);
  assert.match(
    String((await logged(/"CN=expired" is not trusted: CERT_HAS_EXPIRED/)).fields?.peer),
    /^127\.0\.0\.1:\d+$/,
  );
  await logged(/has shown no certificate/);
});

test('resuming a session that had no certificate does not get a client in', async (t) => {
  const { port } = await brokerFor(t, [`${STOMP}?needClientAuth=true`], sslContext());
  for (const maxVersion of ['TLSv1.2', 'TLSv1.3'] as const) {
    let session: Buffer | undefined;
    const first = new StompClient(
      tlsSocket(port, { ...clientTls(), maxVersion }).on('session', (given) => (session = given)),
    );
    await first.closed;
    assert.equal(await isLetIn(port, { ...clientTls(), maxVersion, session }), false);
  }
});

test("as in Java, a trust store may hold an intermediate issuer, or a client's own certificate", async (t) => {
  const broker = await brokerFor(t, [`${STOMP}?needClientAuth=true`], sslContext());
  const trusted = { 'issuer.crt': 'client.pem', 'client.crt': 'client.pem', 'stranger.pem': 'stranger.pem' };
  for (const [trustStore, identity] of Object.entries(trusted)) {
    await broker.reload(sslContext({ keyStore: 'broker.pem', trustStore }));
    assert.deepEqual(await admitted(broker.port, ['client.pem', 'stranger.pem', 'direct.pem']), [identity], trustStore);
  }
});

test('a revoked certificate is refused', async (t) => {
  const context = sslContext({ keyStore: 'broker.pem', trustStore: 'root.crt', crlPath: certificateFile('root.crl') });
  const { port, logged } = await brokerFor(t, [`${STOMP}?needClientAuth=true`], context);
  assert.deepEqual(await admitted(port, ['direct.pem', 'revoked.pem']), ['direct.pem']);
  await logged(/CERT_REVOKED/);
});

test('only the enabled protocols and cipher suites are spoken', async (t) => {
  const suite = 'TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384';
  const uris = [`${STOMP}?transport.enabledCipherSuites=${suite}`, `${STOMP}?transport.enabledProtocols=TLSv1.3`];
  const { port, ports, logged } = await brokerFor(t, uris, sslContext());
  const { socket } = await StompClient.connect(tlsSocket(port));
  assert.equal((socket as TLSSocket).getCipher().standardName, suite);
  assert.equal(await isLetIn(port, { ...clientTls(), ciphers: 'ECDHE-RSA-AES128-GCM-SHA256' }), false);
  assert.equal(await isLetIn(ports[1] ?? 0, clientTls()), true);
  assert.equal(await isLetIn(ports[1] ?? 0, { ...clientTls(), maxVersion: 'TLSv1.2' }), false);
  await logged(/The TLS handshake has failed: unsupported protocol/);
});

test('a reload gives new connections the new certificate on every shard, and old ones carry on', async (t) => {
  const broker = await brokerFor(t, [STOMP], sslContext());
  const old = await StompClient.connect(tlsSocket(broker.port));
  await broker.reload(sslContext({ keyStore: 'renewed.pem' }));
  await assert.rejects(broker.reload(''), /sslContext cannot go/);
  for (let count = 0; count < 12; count++) {
    const { socket } = await StompClient.connect(tlsSocket(broker.port));
    assert.equal((socket as TLSSocket).getPeerCertificate().subject.CN, 'renewed');
  }
  await old.send('/queue/q', 'still here');
});

test('a client without TLS, or with a damaged record, is closed, and others carry on', async (t) => {
  const { port, logged } = await brokerFor(t, [STOMP], sslContext());
  await assert.rejects(StompClient.connect(port), /connection closed/);
  await logged(/The TLS handshake has failed/);

  const socket = connect(port, '127.0.0.1');
  await once(socket, 'connect');
  const client = await StompClient.connect(tlsSocket(port, { ...clientTls(), socket }), { 'client-id': 'damaged' });
  const applicationData = Buffer.concat([Buffer.of(0x17, 3, 3, 0, 32), Buffer.alloc(32)]);
  socket.write(applicationData);
  await client.closed;
  await StompClient.connect(tlsSocket(port));
});
