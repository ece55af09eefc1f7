#!/usr/bin/env node
import { program } from './program.js';

// Service files and shell scripts often leave a variable empty to mean that it is not set.
for (const name of ['MILLRACE_WORKERS', 'MILLRACE_STORE', 'MILLRACE_LEASE']) {
  if (process.env[name] === '') delete process.env[name];
}

await program.parseAsync();
