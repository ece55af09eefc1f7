import { existsSync, readdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { HttpUser } from '../../model/settings/admin-settings.js';
import { messageOf, quote, StartupError } from '../../model/errors.js';
import { Findings, type FileLocation } from '../diagnostics/findings.js';
import { readJaasEntry } from './jaas.js';
import { ADMIN_ROLES, findRealmFile, readJettyRealm } from './jetty-realm.js';
import { withPropertiesUnwrapped } from '../xml/property-elements.js';
import { readValue } from '../schema/reader.js';
import type { ReadContext } from '../schema/schema.js';
import { decodeText, readBytes } from '../xml/text-file.js';
import { splitNames, text } from '../schema/value-types.js';
import { attributeOf, parseXml, type XmlElement } from '../xml/parse-xml.js';

/** An object that one of Jetty's files makes: a `<bean>` of Spring's, or a `<New>` in Jetty's own format. */
interface Bean {
  readonly className: string;
  readonly id: string | undefined;
  readonly place: FileLocation;
  property(name: string): string | undefined;
}

/** A fault in the console's login keeps its users out, but is no reason to keep the broker from starting. */
class LoginFindings extends Findings {
  private problemCount = 0;

  constructor(
    private readonly file: string,
    private readonly outer: Findings,
  ) {
    super(file);
  }

  override problem(place: FileLocation, cause: string): void {
    this.problemCount++;
    this.warn(place, `the users of Jetty's login cannot log in over HTTP: ${cause}`);
  }

  override warn(place: FileLocation, cause: string): void {
    this.outer.warn(typeof place === 'number' ? { file: this.file, line: place } : place, cause);
  }

  override get hasProblems(): boolean {
    return this.problemCount > 0;
  }
}

/**
 * The users of ActiveMQ's web console: those of the login services in the imported files of Jetty, or else of the realm
 * beside the configuration. Null if there is no login. A login that cannot be followed has no users, so it stays shut.
 */
export function readConsoleUsers(file: string, imports: readonly string[], reading: ReadContext): HttpUser[] | null {
  const files = new JettyFiles(reading);
  for (const resource of imports) files.read(files.locate(resource, file));
  if (!files.areSound) return [];

  const constraints = files.beans.filter(({ className }) => className.endsWith('.Constraint'));
  const isOff = constraints.length > 0 && constraints.every((one) => one.property('authenticate') === 'false');
  const services = isOff ? [] : files.beans.filter(({ className }) => className.endsWith('LoginService'));
  const realmFile = findRealmFile(file, reading);
  if (services.length === 0) {
    if (realmFile !== undefined) return readJettyRealm(realmFile, reading);
    return constraints.length > 0 && !isOff ? [] : null;
  }
  // A realm that is left over from an earlier release may still have the stock passwords.
  if (realmFile !== undefined && !services.some(isRealm)) {
    reading.findings.warn({ file: realmFile, line: 0 }, "this file is not used, since Jetty's names another login");
  }
  return services.flatMap((service) => usersOf(service, constraints, reading));
}

function isRealm({ className }: Bean): boolean {
  return className.endsWith('.HashLoginService');
}

function usersOf(service: Bean, constraints: readonly Bean[], reading: ReadContext): HttpUser[] {
  const findings = new LoginFindings('', reading.findings);
  const { className, place } = service;
  if (isRealm(service)) {
    const realm = reading.installation.locate(service.property('config') ?? '');
    if (service.property('config') && existsSync(realm)) return readJettyRealm(realm, reading);
    findings.problem(place, `its realm ${JSON.stringify(realm)} is missing; put it there`);
    return [];
  }
  if (!className.endsWith('.JAASLoginService')) {
    findings.problem(place, `Millrace does not support ${quote(className)}; use JAASLoginService or HashLoginService`);
    return [];
  }

  const rolesOf = (some: readonly Bean[]): string[] => some.flatMap((one) => splitNames(one.property('roles') ?? ''));
  const forChanges = constraints.filter(({ id }) => id === 'adminSecurityConstraint');
  const changing = forChanges.length > 0 ? rolesOf(forChanges) : ADMIN_ROLES;
  const admitted = [...changing, ...rolesOf(constraints)];
  const users = readJaasEntry(service.property('loginModuleName') ?? '', place, { ...reading, findings })?.users ?? [];
  if (findings.hasProblems) return [];
  return users
    .filter(({ groups }) => groups.some((group) => admitted.includes(group)))
    .map(({ userName, groups, passwordDigest }) => ({
      userName,
      mayChange: groups.some((group) => changing.includes(group)),
      credential: { form: 'digest', value: passwordDigest },
    }));
}

/** Gathers the beans of Jetty's files, and of those that they lead to. */
class JettyFiles {
  readonly beans: Bean[] = [];
  private readonly findingsByFile = new Map<string, Findings>();

  constructor(private readonly reading: ReadContext) {}

  get areSound(): boolean {
    return [...this.findingsByFile.values()].every(({ hasProblems }) => !hasProblems);
  }

  /** Spring takes a bare name from the folder of the file that imports it. */
  locate(resource: string, importer: string): string {
    const hasScheme = /^(file|classpath\*?):/.test(resource);
    return hasScheme ? this.reading.installation.locate(resource) : resolve(dirname(importer), resource);
  }

  /** A file that is not there holds no login: its import then only turns HTTP on. */
  read(file: string): void {
    if (this.findingsByFile.has(file) || !existsSync(file)) return;
    const findings = new LoginFindings(file, this.reading.findings);
    this.findingsByFile.set(file, findings);
    try {
      this.gather(parseXml(decodeText(readBytes(file)), findings), file, { ...this.reading, findings });
    } catch (error) {
      if (!(error instanceof StartupError)) findings.problem(0, `cannot read it: ${messageOf(error)}`);
    }
  }

  private gather(element: XmlElement, file: string, reading: ReadContext): void {
    const property = (name: string): string | undefined => propertyOf(element, name, reading);
    const className = attributeOf(element, 'class')?.value.trim();
    if (className !== undefined && (element.name === 'bean' || element.name === 'New')) {
      const id = attributeOf(element, 'id')?.value;
      this.beans.push({ className, id, place: { file, line: element.line }, property });
    }
    if (element.name === 'import') this.read(this.locate(property('resource') ?? '', file));
    if (className?.endsWith('.JettyServerBean')) {
      const folder = reading.installation.locate(property('jettyXmlDirectory') ?? 'jetty');
      for (const name of readdirSync(folder)) if (name.endsWith('.xml')) this.read(join(folder, name));
    }
    for (const inside of element.children) this.gather(inside, file, reading);
  }
}

function propertyOf(element: XmlElement, name: string, reading: ReadContext): string | undefined {
  const setter = element.children.find((one) => one.name === 'Set' && attributeOf(one, 'name')?.value === name);
  if (setter !== undefined) return setter.texts.map(({ words }) => words).join('');
  const attribute = attributeOf(withPropertiesUnwrapped(element), name);
  return attribute && readValue(text, attribute, reading);
}
