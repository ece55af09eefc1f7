import { Option } from 'commander';
import { DEFAULT_LEASE_MS, MAX_LEASE_MS, MIN_LEASE_MS } from '../model/settings/database-settings.js';
import { wholeNumber } from './arguments.js';

/** The URL is parsed later, since commander's errors would repeat the password. */
export function storeOption(): Option {
  const description = 'keep persistent messages in PostgreSQL, at postgres://USER:PASSWORD@HOST:PORT/DATABASE';
  return new Option('--store <url>', description).env('MILLRACE_STORE');
}

export function leaseOption(): Option {
  const description = `how long a standby waits for an active broker that has gone silent; by default the configuration's, or else ${DEFAULT_LEASE_MS}`;
  return new Option('--lease <milliseconds>', description)
    .env('MILLRACE_LEASE')
    .argParser(wholeNumber(MIN_LEASE_MS, MAX_LEASE_MS));
}
