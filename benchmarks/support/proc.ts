import type { ChildProcess } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { KB } from './benchmark.js';

/** Linux counts CPU time in hundredths of a second. */
const TICK_MICROSECONDS = 10_000;

/** The CPU time of all the process's threads. */
export function cpuMicrosecondsOf({ pid }: ChildProcess): number {
  const afterName = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1] ?? '';
  const [user, system] = afterName.split(' ').slice(11);
  return (Number(user) + Number(system)) * TICK_MICROSECONDS;
}

export function anonymousBytesOf({ pid }: ChildProcess): number {
  // The line is missing once the process is exiting.
  const [, kilobytes = 0] = /^RssAnon:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8')) ?? [];
  return Number(kilobytes) * KB;
}
