import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { BrokerProcess } from '../support/broker-process.js';

const STAT_BLOCK_BYTES = 512;

export function openFilesOf({ child }: BrokerProcess) {
  return readdirSync(`/proc/${child.pid}/fd`).length;
}

/** Resident memory, without the pages of mapped files, which the system takes back whenever it likes. */
export function memoryOf({ child }: BrokerProcess) {
  return 1024 * Number(/RssAnon:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))?.[1]);
}

export function diskOf({ folder }: BrokerProcess) {
  const data = join(folder, 'data');
  return readdirSync(data, { recursive: true, encoding: 'utf8' })
    .map((name) => (lstatSync(join(data, name), { throwIfNoEntry: false })?.blocks ?? 0) * STAT_BLOCK_BYTES)
    .reduce((sum, bytes) => sum + bytes, 0);
}

export function inMb(bytes: number) {
  return `${(bytes / 2 ** 20).toFixed(1)} MB`;
}
