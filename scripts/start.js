import { pathToFileURL } from 'node:url';
import { BIN, buildProduct } from './workspace.js';

buildProduct();

// The broker runs in this very process, so that signals reach it.
process.argv.splice(1, 1, BIN, 'start');
await import(pathToFileURL(BIN).href);
