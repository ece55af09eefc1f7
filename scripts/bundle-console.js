// Bundles admin/console/ for the browser. The compiler only checks its types, in `npm run typecheck`.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { licencesOf } from './licences.js';
import { DIST, ROOT } from './workspace.js';

const outdir = join(DIST, 'admin', 'console');

const { metafile } = await build({
  absWorkingDir: ROOT,
  entryPoints: ['main.tsx', 'style.css', 'index.html', 'icon.svg'].map((file) => `admin/console/${file}`),
  outdir,
  bundle: true,
  minify: true,
  format: 'esm',
  loader: { '.html': 'copy', '.svg': 'copy', '.woff2': 'file' },
  assetNames: '[name]',
  metafile: true,
  logLevel: 'warning',
});

writeFileSync(join(outdir, 'licences.txt'), licencesOf(Object.keys(metafile.inputs)));
