import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { TestContext } from 'node:test';
import {
  cleanUp,
  MILLRACE,
  startBrokerProcess,
  temporaryFolder,
  WatchedProcess,
  type BrokerOptions,
} from '../support/broker-process.js';

/** Runs the command to its end. */
export async function millrace(t: TestContext, args: string[], env: Record<string, string> = {}) {
  const run = new WatchedProcess(t, [...MILLRACE, ...args], { env, cwd: temporaryFolder(t) });
  const { code } = await run.exited;
  return { code, stdout: run.stdout, stderr: run.stderr };
}

/** Like `millrace`, but supplies standard input and returns the output as bytes. */
export async function millraceWithInput(t: TestContext, input: string | Buffer, args: string[]) {
  const run = new WatchedProcess(t, [...MILLRACE, ...args]);
  const chunks: Buffer[] = [];
  run.child.stdout.on('data', (chunk) => chunks.push(chunk));
  run.child.stdin.on('error', () => {}).end(input);
  const { code } = await run.exited;
  return { code, output: Buffer.concat(chunks), stderr: run.stderr };
}

/** Runs the command with a terminal for its input and output, which util-linux's `script` provides. */
export function onTerminal(t: TestContext, args: string[]) {
  const line = [...MILLRACE, ...args].map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ');
  return new WatchedProcess(t, ['script', '-qec', `stty cols 120 rows 20; exec ${line}`, '/dev/null'], {
    env: { SHELL: '/bin/sh' },
  });
}

export const USERS = `<plugins><simpleAuthenticationPlugin><users>
  <authenticationUser username="root" password="pässword" groups="admins"/>
  <authenticationUser username="app" password="secret" groups="users"/>
</users></simpleAuthenticationPlugin></plugins>`;

/** Starts a broker with HTTP. `at` holds the command-line flags that select it. */
export async function startBrokerWithAdmin(t: TestContext, options: BrokerOptions = {}) {
  const broker = await startBrokerProcess(t, { workers: 2, args: ['--admin', '127.0.0.1:0'], ...options });
  const admin = String((await broker.waitForRecord('Serving HTTP')).admin);
  return { broker, admin, at: ['--admin', admin], url: `tcp://127.0.0.1:${broker.openwirePort}` };
}

/** Serves a fake admin API, and resolves to the command-line flags that select it. */
export async function serveFakeAdmin(t: TestContext, listener: RequestListener) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  cleanUp(t, () => server.close());
  return ['--admin', `127.0.0.1:${(server.address() as AddressInfo).port}`];
}
