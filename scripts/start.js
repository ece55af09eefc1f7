import { pathToFileURL } from 'node:url';
import { BIN, buildProduct } from './workspace.js';

const PARENT_CHECK_MILLISECONDS = 250;
const parent = process.ppid;

buildProduct();

// npm passes SIGTERM on to the shell that runs this script. Debian's shell just dies, leaving the broker behind.
const parentCheck = setInterval(() => {
  if (process.ppid === parent) return;
  clearInterval(parentCheck);
  process.kill(process.pid, 'SIGTERM');
}, PARENT_CHECK_MILLISECONDS).unref();

// The broker runs in this very process, so that signals reach it.
process.argv.splice(1, 1, BIN, 'start');
await import(pathToFileURL(BIN).href);
