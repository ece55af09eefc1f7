#!/usr/bin/env node
import { availableParallelism } from 'node:os';
import { Command, InvalidArgumentError, Option } from 'commander';
import { MAX_WORKERS } from '../model/limits.js';
import { LOG_LEVELS } from '../model/log.js';
import { VERSION } from '../model/version.js';
import { stopSignal } from './signals.js';
import type { StartOptions } from './start.js';

const MAX_DEFAULT_WORKERS = 8;

function parseWorkers(text: string): number {
  const workers = /^\s*\d+\s*$/.test(text) ? Number(text) : 0;
  if (workers < 1 || workers > MAX_WORKERS) {
    throw new InvalidArgumentError(`It must be a whole number from 1 to ${MAX_WORKERS}.`);
  }
  return workers;
}

function parsePath(text: string): string {
  if (text === '') throw new InvalidArgumentError('It must not be empty.');
  return text;
}

// Service files and shell scripts often leave a variable empty to mean that it is not set.
if (process.env.MILLRACE_WORKERS === '') delete process.env.MILLRACE_WORKERS;

const program = new Command('millrace')
  .description('A message broker for OpenWire and STOMP clients that takes the place of ActiveMQ Classic.')
  .version(VERSION);

program
  .command('start')
  .description('run the broker until SIGTERM or Ctrl-C')
  .option('--config <file>', 'an activemq.xml; without one, OpenWire on 127.0.0.1:61616 and STOMP on :61613', parsePath)
  .option('--data <dir>', 'the folder for persistent messages', parsePath, './data')
  .addOption(
    new Option('--workers <n>', `worker threads, from 1 to ${MAX_WORKERS}`)
      .env('MILLRACE_WORKERS')
      .argParser(parseWorkers)
      .default(
        Math.min(availableParallelism(), MAX_DEFAULT_WORKERS),
        `one for each core, at most ${MAX_DEFAULT_WORKERS}`,
      ),
  )
  .addOption(new Option('--log-level <level>', 'the least severe level to log').choices(LOG_LEVELS).default('info'))
  .action(async (options: StartOptions) => {
    // Signals are caught first, so that one which comes while the broker loads still ends it cleanly.
    const signal = stopSignal();
    const { start } = await import('./start.js');
    await start(options, signal);
  });

await program.parseAsync();
