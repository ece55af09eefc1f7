import type { TestContext } from 'node:test';
import { MILLRACE, temporaryFolder, WatchedProcess } from '../support/broker-process.js';

/** Runs the command to its end. */
export async function millrace(t: TestContext, args: string[], env: Record<string, string> = {}) {
  const run = new WatchedProcess(t, [...MILLRACE, ...args], { env, cwd: temporaryFolder(t) });
  const { code } = await run.exited;
  return { code, stdout: run.stdout, stderr: run.stderr };
}
