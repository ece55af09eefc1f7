import { createRequire } from 'node:module';
import { dirname } from 'node:path';

/** The checkout that these tests were built from. */
export const ROOT = dirname(createRequire(import.meta.url).resolve('millrace/package.json'));
