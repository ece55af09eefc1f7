import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import type { TestContext } from 'node:test';
import { loadConfiguration, parseConfiguration } from '../../config/configuration.js';
import type { ConfigurationEnvironment } from '../../config/xml/installation.js';
import { StartupError } from '../../model/errors.js';
import { temporaryFolder } from '../support/broker-process.js';

export const CONNECTOR = connectors('tcp://127.0.0.1:61616');

export function parse(xml: string, surroundings: ConfigurationEnvironment = {}) {
  return parseConfiguration(xml, 'a.xml', { environment: {}, ...surroundings });
}

/** The lines of the StartupError that `xml` must cause. */
export function problemsOf(xml: string, surroundings?: ConfigurationEnvironment) {
  return refusalOf(() => parse(xml, surroundings));
}

function refusalOf(load: () => unknown) {
  try {
    load();
  } catch (error) {
    if (error instanceof StartupError) return error.message.split('\n');
    throw error;
  }
  return assert.fail('the configuration was accepted');
}

export function assertRefused(xml: string, problem: RegExp) {
  assertLines(problemsOf(xml), problem);
}

export function connectors(...uris: string[]) {
  const all = uris.map((uri) => `<transportConnector uri="${uri.replaceAll('&', '&amp;')}"/>`);
  return `<transportConnectors>${all.join('\n')}</transportConnectors>`;
}

export function broker(elements = '', attributes = '') {
  return `<broker ${attributes}>${elements}${CONNECTOR}</broker>`;
}

export function withEntries(entries: string) {
  return broker(
    `<destinationPolicy><policyMap><policyEntries>${entries}</policyEntries></policyMap></destinationPolicy>`,
  );
}

/** `usages` holds the attributes of each limit, by its element's name. */
export function withUsage(usages: Record<string, string>, brokerAttributes = '') {
  const all = Object.entries(usages).map(([name, attributes]) => `<${name}><${name} ${attributes}/></${name}>`);
  return broker(`<systemUsage><systemUsage>${all.join('')}</systemUsage></systemUsage>`, brokerAttributes);
}

export function withPlugins(plugins: string, brokerAttributes = '') {
  return broker(`<plugins>${plugins}</plugins>`, brokerAttributes);
}

/** Writes files into the `conf` folder of a new installation. In what `load` reports, that folder is left out. */
export function install(t: TestContext, files: Record<string, string | Buffer>) {
  const home = temporaryFolder(t);
  const conf = join(home, 'conf');
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(conf, name)), { recursive: true });
    writeFileSync(join(conf, name), content);
  }
  const file = join(conf, 'activemq.xml');
  const shorten = (line: string) => line.replaceAll(conf + sep, '');
  const load = (surroundings: ConfigurationEnvironment = {}) => {
    const { settings, warnings } = loadConfiguration(file, { environment: {}, ...surroundings });
    return { settings, warnings: warnings.map(shorten) };
  };
  const problems = (surroundings?: ConfigurationEnvironment) => refusalOf(() => load(surroundings)).map(shorten);
  return { home, conf, file, load, problems };
}

export function assertLines(lines: readonly string[], ...patterns: RegExp[]) {
  assert.equal(lines.length, patterns.length, lines.join('\n'));
  for (const [index, pattern] of patterns.entries()) assert.match(lines[index] ?? '', pattern);
}
