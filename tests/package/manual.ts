// Takes examples from the manual's pages, so that tests run what readers see.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { TestContext } from 'node:test';
import { MILLRACE, WatchedProcess } from '../support/broker-process.js';
import { ROOT } from './root.js';

export function codeBlocksOf(page: string, language = 'ts') {
  const blocks = readFileSync(join(ROOT, page), 'utf8').matchAll(/^```(\w+)\r?\n(.*?)^```/gms);
  return [...blocks].filter(([, name]) => name === language).map(([, , code = '']) => code);
}

/** The page's first shell command that begins with `start`, without its comment. */
export function commandOf(page: string, start: string) {
  const lines = codeBlocksOf(page, 'sh').flatMap((block) => block.split(/\r?\n/));
  const line = lines.find((candidate) => candidate.startsWith(start));
  assert.ok(line, `${page} has no command "${start}"`);
  return line.replace(/ +#.*/, '');
}

/** Runs a `millrace …` shell command with this build. `flags` are added to point it at the test's own broker. */
export function startCommand(t: TestContext, command: string, flags: string[] = []) {
  const script = `node=$0 main=$1; shift; exec "$node" "$main" ${command.replace(/^millrace /, '')} "$@"`;
  return new WatchedProcess(t, ['bash', '-c', script, ...MILLRACE, ...flags]);
}

/** The output of a command that must succeed. */
export async function runCommand(t: TestContext, command: string, flags: string[] = []) {
  const program = startCommand(t, command, flags);
  assert.equal((await program.exited).code, 0, `${command}\n${program.stdout}\n${program.stderr}`);
  return program.stdout;
}
