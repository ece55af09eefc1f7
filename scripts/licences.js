import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './workspace.js';

/**
 * Libraries that are shipped inside a bundle have to take their licences with them.
 * @param {string[]} inputs The files that went into the bundle.
 * @returns {string}
 */
export function licencesOf(inputs) {
  const folders = new Set(inputs.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  return [...folders].toSorted().map(licenceIn).join('\n\n');
}

/**
 * @param {string} folder
 * @returns {string}
 */
function licenceIn(folder) {
  const file = readdirSync(join(ROOT, folder)).find((name) => /^licen[cs]e/i.test(name));
  if (file === undefined) throw new Error(`${folder} has no licence file`);
  return `${folder.replace(/^.*node_modules\//, '')}\n\n${readFileSync(join(ROOT, folder, file), 'utf8')}`;
}
