// Replaces the file that each thread starts from with a bundle of all that it imports from this project. Node takes far
// longer to find and link hundreds of small modules than to read their code. Libraries are left where they are.
import { join } from 'node:path';
import { build } from 'esbuild';
import { DIST } from './workspace.js';

const ENTRIES = ['cli/main.js', 'workers/shard-task.js', 'workers/store-thread.js'];

// One at a time, or what two of them share would become further files.
for (const entry of ENTRIES) {
  await build({
    absWorkingDir: DIST,
    entryPoints: [join(DIST, entry)],
    outbase: DIST,
    outdir: DIST,
    allowOverwrite: true,
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    // What is imported on demand is still loaded on demand.
    splitting: true,
    chunkNames: 'chunks/[name]-[hash]',
    logLevel: 'warning',
  });
}
