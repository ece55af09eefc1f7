import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { connect } from '../../client/index.js';
import { temporaryFolder } from '../support/broker-process.js';
import { certificateFile, clientTls, sslContext } from '../support/certificates.js';
import { millrace, serveFakeAdmin, startBrokerWithAdmin, USERS } from './support.js';

test('the commands over TLS', async (t) => {
  const { broker, admin, at } = await startBrokerWithAdmin(t, {
    workers: 1,
    uris: ['ssl://127.0.0.1:0'],
    elements: USERS + sslContext(),
    args: ['--admin', 'https://127.0.0.1:0'],
  });
  const url = ['--url', `ssl://127.0.0.1:${broker.openwirePort}`];

  await t.test('work with a login and a private authority', async () => {
    const env = { MILLRACE_PASSWORD: 'pässword', NODE_EXTRA_CA_CERTS: certificateFile('root.crt') };
    const run = async (...args: string[]) => (await millrace(t, [...args, '--user', 'root'], env)).stdout;
    assert.match(await run('send', 'in', 'sealed', ...url), /^ID:/);
    assert.match(await run('move', 'in', 'out', ...at), /^Moved 1 message/);
    assert.match(await run('backup', join(temporaryFolder(t), 'copy'), ...at), /sound. It has 1 message/);
    assert.equal(await run('receive', 'out', ...url), 'sealed');
  });

  await t.test("a program's own check of the certificate that fails refuses the broker, and no more", async () => {
    const throwing = () => assert.fail('thrown');
    for (const [check, message] of [
      [throwing, /failed: thrown/],
      [async () => throwing(), /asynchronous/],
    ] as const) {
      const tls = { ...clientTls(), checkServerIdentity: check as () => undefined };
      await assert.rejects(connect(url[1] ?? '', { tls }), message);
    }
  });

  await t.test('say what to change when they cannot connect', async () => {
    const [, plain] = await serveFakeAdmin(t, (_, response) => response.end());
    const mistakes: [string[], RegExp][] = [
      [['list', ...at], /NODE_EXTRA_CA_CERTS\)\.\n$/],
      [['send', 'in', 'x', ...url], /NODE_EXTRA_CA_CERTS/],
      [['list', '--admin', admin.replace('https', 'http')], /need https:/],
      [['list', '--admin', `https://${plain}`], /does not speak TLS/],
      [['send', 'in', 'x', '--url', `ssl://${plain}`], /does not speak TLS/],
    ];
    for (const [args, message] of mistakes) {
      const { code, stderr } = await millrace(t, args);
      assert.equal(code, 1);
      assert.match(stderr, message);
    }
  });
});
