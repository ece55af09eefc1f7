import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { loadConfiguration } from '../../config/configuration.js';
import { MAX_ELEMENT_DEPTH } from '../../config/xml/parse-xml.js';
import { MAX_FILE_BYTES } from '../../config/xml/text-file.js';
import { StartupError } from '../../model/errors.js';
import { temporaryFolder } from '../support/broker-process.js';
import { assertRefused, parse } from './support.js';

const CONNECTORS = '<transportConnectors>\n<transportConnector uri="tcp://127.0.0.1:1"/>\n</transportConnectors>';
const USAGE = '<systemUsage><systemUsage/></systemUsage>';
const PLAIN = `<broker brokerName="café">\n${USAGE}\n${CONNECTORS}\n</broker>\n`;

function load(t: TestContext, content: string | Buffer) {
  const file = join(temporaryFolder(t), 'activemq.xml');
  writeFileSync(file, content);
  return loadConfiguration(file);
}

function refusal(message: RegExp) {
  return (error: unknown) => error instanceof StartupError && message.test(error.message);
}

const SAME_AS_PLAIN = {
  'a byte order mark': `\uFEFF<?xml version="1.0" encoding="UTF-8"?>\n${PLAIN}`,
  'UTF-16': Buffer.from(`\uFEFF${PLAIN}`, 'utf16le'),
  'a declared encoding': Buffer.from(`<?xml version="1.0" encoding="ISO-8859-1"?>${PLAIN}`, 'latin1'),
  CRLF: PLAIN.replaceAll('\n', '\r\n'),
  'comments in other scripts': PLAIN.replaceAll('\n', '<!-- 消息队列 & очередь -->\n'),
  'a comment in GBK': Buffer.concat([Buffer.from('<!-- \xcf\xfb\xcf\xa2 -->', 'latin1'), Buffer.from(PLAIN)]),
  'children in another order': `<broker brokerName="café">${CONNECTORS}${USAGE}</broker>`,
  'a namespace prefix': PLAIN.replaceAll(/<(\/?)/g, '<$1amq:').replace(
    ' ',
    ' xmlns:amq="http://activemq.apache.org/schema/core" ',
  ),
  '<beans> around it': `<beans xmlns="http://www.springframework.org/schema/beans"
    xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:schemaLocation="a b">${PLAIN}</beans>`,
};
for (const [variation, content] of Object.entries(SAME_AS_PLAIN)) {
  test(`a file reads the same with ${variation}`, (t) => assert.deepEqual(load(t, content), parse(PLAIN)));
}

test('an encoding that the file does not declare is refused, with the cause', (t) => {
  assert.throws(
    () => load(t, Buffer.from(PLAIN, 'latin1')),
    refusal(/:1: "brokerName" holds bytes that are not UTF-8/),
  );
  assert.throws(() => load(t, Buffer.from(PLAIN, 'utf16le')), refusal(/UTF-16.*save the file as UTF-8/));
});

test('a missing file, a folder and an oversized file are refused', (t) => {
  const folder = temporaryFolder(t);
  assert.throws(() => loadConfiguration(join(folder, 'absent.xml')), refusal(/absent\.xml: .*no such file/));
  assert.throws(() => loadConfiguration(folder), refusal(/not a file/));
  assert.throws(() => load(t, PLAIN.padEnd(MAX_FILE_BYTES + 1)), refusal(/larger than the limit/));
});

test('nesting beyond the limit is refused', () => {
  assertRefused('<a>'.repeat(MAX_ELEMENT_DEPTH + 1), /nested more than 64 deep/);
});

test('broken XML is refused at its line', () => {
  assertRefused('', /:1: this is not well-formed XML/);
  assertRefused('<broker>\r\n<systemUsage>\r\n</broker>', /:3: this is not well-formed XML/);
  assertRefused('<!DOCTYPE broker [<!ENTITY a "b">]>\n<broker brokerName="&a;"/>', /:2: .*undefined entity/);
});

test('a bare ampersand is blamed where it stands', () => {
  assertRefused(`<!-- a & b -->\n${PLAIN.replace(':1"', ':1?a=1&b=2"')}`, /:5: .*write it as "&amp;"/);
});
