// The code that users are shown.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { codeBlocksOf } from './manual.js';
import { ROOT } from './root.js';

/** The declarations that a sample in the client's manual may assume. */
const GIVEN = "declare const connection: import('millrace/client').Connection;\nexport {};\n";

/** `project` has the package installed. Its declarations are checked too, under the strictest settings. */
export function assertSamplesTypeCheck(project: string) {
  const examples = readdirSync(join(ROOT, 'examples')).filter((name) => name.endsWith('.ts'));
  const samples = [
    ...examples.map((name) => readFileSync(join(ROOT, 'examples', name), 'utf8')),
    ...codeBlocksOf('README.md'),
    ...codeBlocksOf('docs/reference/client.md').map((code) =>
      /(const|using) connection\b/.test(code) ? code : GIVEN + code,
    ),
  ];
  const files = samples.map((code, index) => {
    const file = join(project, `sample-${index}.mts`);
    writeFileSync(file, code);
    return file;
  });
  const program = ts.createProgram(files, {
    module: ts.ModuleKind.NodeNext,
    target: ts.ScriptTarget.ES2022,
    lib: ['lib.es2023.d.ts'],
    strict: true,
    exactOptionalPropertyTypes: true,
    types: ['node'],
    typeRoots: [join(ROOT, 'node_modules', '@types')],
  });
  const ours = program
    .getSourceFiles()
    .filter(({ fileName }) => /\/sample-\d+\.mts$|\/millrace\/dist\//.test(fileName));
  assert.ok(ours.length > files.length);
  const problems = ours.flatMap((file) => ts.getPreEmitDiagnostics(program, file));
  assert.equal(ts.formatDiagnosticsWithColorAndContext(problems, ts.createCompilerHost({})), '');
}
