import { createRequire } from 'node:module';

const manifest = createRequire(import.meta.url)('millrace/package.json') as { version: string };

export const VERSION: string = manifest.version;
