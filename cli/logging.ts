import { isatty } from 'node:tty';
import pino from 'pino';
import type { Log, LogLevel } from '../model/support/log.js';
import { STDOUT } from './terminal.js';

/** Logs to standard output. Each record is written before the call returns, so no way of exiting loses one. */
export async function openLog(threshold: LogLevel): Promise<Log> {
  const output = isatty(STDOUT) ? await readableOutput() : pino.destination({ dest: STDOUT, sync: true });
  const logger = pino(
    { level: threshold, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
    output,
  );
  return (level, text, fields = {}) => logger[level](fields, text);
}

async function readableOutput(): Promise<pino.DestinationStream> {
  const { build } = await import('pino-pretty');
  return build({
    destination: STDOUT,
    sync: true,
    singleLine: true,
    ignore: 'pid,hostname',
    translateTime: 'SYS:HH:MM:ss.l',
  });
}
