import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import ts from 'typescript';
import { ROOT } from '../../package/root.js';
import { WatchedProcess } from '../../support/broker-process.js';

/** From the root, where the package can import itself by its name. Returns the output. */
async function run(t: TestContext, source: string) {
  const compilerOptions = { module: ts.ModuleKind.ESNext, target: ts.ScriptTarget.ES2023 };
  const { outputText } = ts.transpileModule(source, { compilerOptions });
  const command = [process.execPath, '--test-reporter=tap', '--input-type=module', '--eval', outputText];
  const program = new WatchedProcess(t, command, { cwd: ROOT, env: { NODE_TEST_CONTEXT: '' } });
  assert.deepEqual([(await program.exited).code, program.stderr], [0, ''], program.stdout + program.stderr);
  return program.stdout;
}

test('the tests of the virtual clock example pass', async (t) => {
  assert.match(await run(t, readFileSync(join(ROOT, 'examples', 'virtual-clock.ts'), 'utf8')), /^# pass 3$/m);
});

test('the code of docs/guides/embedding.md runs', async (t) => {
  const blocks = [
    ...readFileSync(join(ROOT, 'docs', 'guides', 'embedding.md'), 'utf8').matchAll(/^```ts\r?$(.*?)^```/gms),
  ];
  assert.notDeepEqual(blocks, []);
  for (const [, source = ''] of blocks) await run(t, source);
});
