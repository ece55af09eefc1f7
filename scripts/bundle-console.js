// Bundles admin/console/ for the browser. The compiler only checks its types, in `npm run typecheck`.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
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

// The libraries are shipped inside the bundle, so their licences have to go with it.
const libraries = new Set(
  Object.keys(metafile.inputs).flatMap((file) => /node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(file)?.[1] ?? []),
);
const licences = [...libraries].toSorted().map((library) => {
  const folder = join(ROOT, 'node_modules', library);
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  if (file === undefined) throw new Error(`${library} has no licence file`);
  return `${library}\n\n${readFileSync(join(folder, file), 'utf8')}`;
});
writeFileSync(join(outdir, 'licences.txt'), licences.join('\n\n'));
