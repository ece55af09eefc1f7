import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ROOT } from './root.js';

const { include: productFolders } = JSON.parse(readFileSync(join(ROOT, 'tsconfig.product.json'), 'utf8'));
const FOLDERS = [...productFolders, 'benchmarks', 'examples', 'scripts', 'tests'];
/** A path from the root, in backquotes, that ends in a slash or a source file's extension. */
const SOURCE_PATH = new RegExp(
  `(?<=\`)(?:${FOLDERS.join('|')})/(?:[\\w.-]+/)*(?:[\\w.-]+\\.(?:tsx?|js|java))?(?=\`)`,
  'g',
);

test('every source path that the docs name exists', () => {
  const pages = [
    ...readdirSync(ROOT).filter((name) => name !== 'CHANGELOG.md'),
    ...readdirSync(join(ROOT, 'docs'), { recursive: true, encoding: 'utf8' }).map((name) => join('docs', name)),
  ].filter((name) => name.endsWith('.md'));
  const named = pages.flatMap((page) =>
    Array.from(readFileSync(join(ROOT, page), 'utf8').matchAll(SOURCE_PATH), ([path]) => ({ page, path })),
  );
  assert.notDeepEqual(named, []);
  assert.deepEqual(
    named.filter(({ path }) => !existsSync(join(ROOT, path))),
    [],
  );
});
