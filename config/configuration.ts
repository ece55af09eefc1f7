import { readFileSync, statSync } from 'node:fs';
import { messageOf, quote, StartupError } from '../model/errors.js';
import type { Settings } from '../model/settings.js';
import { BROKER } from './broker.js';
import { Findings } from './findings.js';
import { Installation } from './installation.js';
import { readChild, readElement } from './reader.js';
import { optionalChild, type Reading } from './schema.js';
import { parseXml, type XmlElement } from './xml.js';

export const MAX_FILE_BYTES = 8 * 1024 ** 2;

export const DEFAULT_CONFIGURATION = `<broker xmlns="http://activemq.apache.org/schema/core">
  <transportConnectors>
    <transportConnector name="openwire" uri="tcp://127.0.0.1:61616"/>
    <transportConnector name="stomp" uri="stomp://127.0.0.1:61613"/>
  </transportConnectors>
</broker>`;

export interface Configuration {
  readonly settings: Settings;
  /** Each is `FILE:LINE: text`. */
  readonly warnings: string[];
}

export function defaultSettings(): Settings {
  return parseConfiguration(DEFAULT_CONFIGURATION, 'the default configuration').settings;
}

/** Throws one StartupError that lists every problem. */
export function loadConfiguration(file: string): Configuration {
  return parseConfiguration(readText(file), file);
}

export function parseConfiguration(text: string, fileName: string): Configuration {
  const findings = new Findings(fileName);
  const settings = readRoot(parseXml(text, findings), { findings, installation: new Installation(fileName) });
  if (settings === undefined || findings.hasProblems) throw findings.refusal();
  return { settings, warnings: findings.warningLines() };
}

function readRoot(root: XmlElement, reading: Reading): Settings | undefined {
  const { findings } = reading;
  if (root.name === BROKER.name) return readElement(BROKER, root, reading);
  if (root.name !== 'beans') {
    findings.problem(root.line, `the root element is ${quote(root.name)}; it must be <beans> or <broker>`);
    return undefined;
  }
  const settings = readChild(optionalChild([BROKER], ''), root, reading);
  if (settings === null) findings.problem(root.line, '<beans> holds no <broker>; add one');
  return settings ?? undefined;
}

function readText(file: string): string {
  try {
    const stats = statSync(file);
    if (!stats.isFile()) throw new Error('it is not a file');
    if (stats.size > MAX_FILE_BYTES) throw new Error(`it is larger than the limit of ${MAX_FILE_BYTES} bytes`);
    return readFileSync(file, 'utf8');
  } catch (error) {
    throw new StartupError(`${file}: cannot read the configuration: ${messageOf(error)}; give a readable activemq.xml`);
  }
}
