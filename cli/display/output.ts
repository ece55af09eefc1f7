import { fstatSync, writeFileSync } from 'node:fs';
import { STDOUT } from '../terminal.js';
import { jsonLine, printable } from './text.js';

const stats = fstatSync(STDOUT);
export const isOutputFile = stats.isFile();
/** Some shells, and Node itself, give a child a socket for a pipe. */
export const isOutputPipe = stats.isFIFO() || stats.isSocket();

/** Resolves once the system has taken all of it. */
export async function print(output: string | Uint8Array): Promise<void> {
  // For a file, process.stdout takes a short write, as on a full disk, for a whole one.
  if (isOutputFile) return writeFileSync(STDOUT, output);
  await new Promise<void>((resolve, reject) => {
    process.stdout.write(output, (error) => (error ? reject(error) : resolve()));
  });
}

export function printJson(value: unknown): Promise<void> {
  return print(jsonLine(value));
}

export function printLines(lines: readonly string[]): Promise<void> {
  return print(lines.map((line) => `${printable(line)}\n`).join(''));
}

/** For people, on standard error, so that standard output holds the result alone. */
export function printNotice(text: string): void {
  console.error(printable(text));
}
