import { InvalidArgumentError, Option } from 'commander';
import { DEFAULT_LEASE_MS, MAX_LEASE_MS, MIN_LEASE_MS } from '../model/settings/database-settings.js';

/** Its value is read later, since commander's errors would repeat the password. */
export function storeOption(): Option {
  const about = 'keep persistent messages in PostgreSQL, at postgres://USER:PASSWORD@HOST:PORT/DATABASE';
  return new Option('--store <url>', about).env('MILLRACE_STORE');
}

export function leaseOption(): Option {
  const about = `how long a standby waits for an active broker that has gone silent; by default the configuration's, or else ${DEFAULT_LEASE_MS}`;
  return new Option('--lease <milliseconds>', about).env('MILLRACE_LEASE').argParser(parseLease);
}

function parseLease(text: string): number {
  const leaseMs = /^\s*\d+\s*$/.test(text) ? Number(text) : 0;
  if (leaseMs < MIN_LEASE_MS || leaseMs > MAX_LEASE_MS) {
    throw new InvalidArgumentError(`It must be a whole number from ${MIN_LEASE_MS} to ${MAX_LEASE_MS}.`);
  }
  return leaseMs;
}
