import assert from 'node:assert/strict';
import { parseConfiguration } from '../../config/configuration.js';
import { StartupError } from '../../model/errors.js';

export const CONNECTOR = connectors('tcp://127.0.0.1:61616');

export function parse(xml: string) {
  return parseConfiguration(xml, 'a.xml');
}

/** The lines of the StartupError that `xml` must cause. */
export function problemsOf(xml: string) {
  try {
    parse(xml);
  } catch (error) {
    if (error instanceof StartupError) return error.message.split('\n');
    throw error;
  }
  return assert.fail('the configuration was accepted');
}

export function assertRefused(xml: string, problem: RegExp) {
  const problems = problemsOf(xml);
  assert.equal(problems.length, 1, problems.join('\n'));
  assert.match(problems[0] ?? '', problem);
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
