import { resolve } from 'node:path';
import { messageOf, quote, StartupError } from '../model/errors.js';
import type { Settings } from '../model/settings/settings.js';
import { BROKER } from './elements/broker.js';
import { Findings } from './diagnostics/findings.js';
import { Installation, type ConfigurationEnvironment } from './xml/installation.js';
import { readConsoleUsers } from './security/jetty-logins.js';
import { readElement } from './schema/reader.js';
import type { ReadContext } from './schema/schema.js';
import { readBeans } from './xml/spring-beans.js';
import { DEFAULT_DATA_FOLDER } from './elements/persistence-adapter.js';
import { decodeText, readBytes } from './xml/text-file.js';
import { parseXml, type XmlElement } from './xml/parse-xml.js';

export const DEFAULT_CONFIGURATION = `<broker xmlns="http://activemq.apache.org/schema/core" schedulerSupport="true">
  <transportConnectors>
    <transportConnector name="openwire" uri="tcp://127.0.0.1:61616"/>
    <transportConnector name="stomp" uri="stomp://127.0.0.1:61613"/>
    <transportConnector name="ws" uri="ws://127.0.0.1:61614"/>
  </transportConnectors>
</broker>`;

export interface Configuration {
  readonly settings: Settings;
  /** Each is `FILE:LINE: text`. */
  readonly warnings: string[];
}

type ConsoleUsersReader = (jettyImports: readonly string[], reading: ReadContext) => Settings['realmUsers'];

export function defaultConfiguration(surroundings: ConfigurationEnvironment = {}): Configuration {
  return parseConfiguration(DEFAULT_CONFIGURATION, 'the default configuration', surroundings);
}

export function defaultSettings(): Settings {
  return defaultConfiguration().settings;
}

export function dataFolderOf({ dataDirectory }: Settings): string {
  return dataDirectory ?? resolve(DEFAULT_DATA_FOLDER);
}

/** Reads an activemq.xml and the files that it names. Throws one StartupError that lists every problem. */
export function loadConfiguration(file: string, surroundings: ConfigurationEnvironment = {}): Configuration {
  return read(readText(file), file, surroundings, (imports, reading) => readConsoleUsers(file, imports, reading));
}

/** The same for text that stands in for the content of `file`, and so has no files of Jetty beside it. */
export function parseConfiguration(
  text: string,
  file: string,
  surroundings: ConfigurationEnvironment = {},
): Configuration {
  return read(text, file, surroundings, () => null);
}

function read(
  text: string,
  file: string,
  surroundings: ConfigurationEnvironment,
  readUsers: ConsoleUsersReader,
): Configuration {
  const findings = new Findings(file);
  const installation = new Installation(file, surroundings);
  const placeholders = { lookUp: installation.lookUp, mayBeMissing: false };
  const reading = { findings, installation, placeholders };
  const settings = readRoot(parseXml(text, findings), reading, readUsers);
  if (settings === undefined || findings.hasProblems) throw findings.toStartupError();
  return { settings, warnings: findings.warningLines() };
}

function readRoot(root: XmlElement, reading: ReadContext, readUsers: ConsoleUsersReader): Settings | undefined {
  const { findings } = reading;
  if (root.name === BROKER.name) {
    const realmUsers = readUsers([], reading);
    const settings = readElement(BROKER, root, reading);
    return settings && { ...settings, realmUsers };
  }
  if (root.name !== 'beans') {
    findings.problem(root.line, `the root element is ${quote(root.name)}; it must be <beans> or <broker>`);
    return undefined;
  }
  const { brokers, placeholders, jettyImports, dataSources } = readBeans(root, reading);
  const [broker, second] = brokers;
  if (broker === undefined) findings.problem(root.line, '<beans> holds no <broker>; add one');
  if (second !== undefined) findings.problem(second.line, 'this is a second <broker>; give each a file of its own');
  const settings = broker && readElement(BROKER, broker, { ...reading, placeholders, dataSources });
  dataSources.warnOfUnused(reading);
  const realmUsers = readUsers(jettyImports, { ...reading, placeholders });
  return settings && { ...settings, importsJetty: jettyImports.length > 0, realmUsers };
}

function readText(file: string): string {
  try {
    return decodeText(readBytes(file));
  } catch (error) {
    throw new StartupError(`${file}: cannot read the configuration: ${messageOf(error)}; give a readable activemq.xml`);
  }
}
