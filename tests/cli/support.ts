import type { TestContext } from 'node:test';
import { MILLRACE, temporaryFolder, WatchedProcess } from '../support/broker-process.js';

/** Runs the command to its end. */
export async function millrace(t: TestContext, args: string[], env: Record<string, string> = {}) {
  const run = new WatchedProcess(t, [...MILLRACE, ...args], { env, cwd: temporaryFolder(t) });
  const { code } = await run.exited;
  return { code, stdout: run.stdout, stderr: run.stderr };
}

/** The same with standard input, and with the output as bytes. */
export async function millraceWith(t: TestContext, input: string | Buffer, args: string[]) {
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
