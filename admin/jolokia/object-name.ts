import { quote } from '../../model/errors.js';
import type { Budget } from '../../model/selector/budget.js';
import { compileLike } from '../../model/selector/like.js';
import { JavaError } from './java-error.js';

const DOMAIN = 'org.apache.activemq';

/** The key properties of an MBean's name, in the order in which ActiveMQ writes them. */
export type KeyProperties = Readonly<Record<string, string>>;

const ENTITIES: Readonly<Record<string, string>> = { '?': '&qe;', '=': '&amp;', '*': '&ast;' };
const AS_LIKE: Readonly<Record<string, string>> = { '*': '%', '?': '_' };
const WILDCARD = /[*?]/;
const STEPS_PER_NAME = 10;

/** Encodes text for an object name as ActiveMQ does. The encoding is not reversible. */
export function encodeObjectNamePart(text: string): string {
  return text.replaceAll(/[:,'"?=*]/g, (character) => ENTITIES[character] ?? '_');
}

/** The canonical form has its keys in alphabetical order. */
export function formatObjectName(keys: KeyProperties, isCanonical: boolean, domain: string = DOMAIN): string {
  const names = isCanonical ? Object.keys(keys).toSorted() : Object.keys(keys);
  return `${domain}:${names.map((name) => `${name}=${keys[name]}`).join(',')}`;
}

/** A JMX name that a client asks for. `*` and `?` are wildcards, and `*` as a key stands for any further keys. */
export class ObjectNamePattern {
  readonly keys: KeyProperties;
  readonly isPattern: boolean;
  private readonly isInDomain: boolean;
  private readonly domain: string;
  private readonly takesOtherKeys: boolean;
  private readonly tests = new Map<string, (value: string) => boolean>();

  constructor(
    readonly text: string,
    private readonly budget: Budget,
  ) {
    const colon = text.indexOf(':');
    if (colon < 0) throw invalid(text);
    const parts = text.slice(colon + 1).split(',');
    const pairs = parts
      .filter((part) => part !== '*')
      .map((part): [string, string] => {
        const [, key, value = ''] = /^([^=:*?]+)=([^=:]*)$/.exec(part) ?? [];
        if (key === undefined || this.tests.has(key)) throw invalid(text);
        this.tests.set(key, this.compile(value));
        return [key, value];
      });
    this.domain = text.slice(0, colon);
    this.keys = Object.fromEntries(pairs);
    this.takesOtherKeys = parts.includes('*');
    this.isPattern = WILDCARD.test(text);
    this.isInDomain = this.compile(this.domain)(DOMAIN);
  }

  /** Whether the pattern could match a name with exactly these keys. */
  canMatchKeys(names: readonly string[]): boolean {
    const hasAll = [...this.tests.keys()].every((name) => names.includes(name));
    return this.isInDomain && hasAll && (this.takesOtherKeys || names.length === this.tests.size);
  }

  /** Tests the values of a name whose keys have passed `canMatchKeys`. */
  matches(keys: KeyProperties): boolean {
    this.budget.spend(STEPS_PER_NAME);
    for (const [name, test] of this.tests) if (!test(keys[name] ?? '')) return false;
    return true;
  }

  format(isCanonical: boolean): string {
    const name = formatObjectName(this.keys, isCanonical, this.domain);
    if (!this.takesOtherKeys) return name;
    return this.tests.size === 0 ? `${name}*` : `${name},*`;
  }

  private compile(glob: string): (value: string) => boolean {
    if (!WILDCARD.test(glob)) return (value) => value === glob;
    const like = glob.replaceAll(/[*?%_\\]/g, (character) => AS_LIKE[character] ?? `\\${character}`);
    const test = compileLike(like, '\\', this.budget);
    return (value) => test(value, this.budget);
  }
}

function invalid(text: string): JavaError {
  return new JavaError('illegal', `Invalid object name. ${quote(text)} is not of the form DOMAIN:KEY=VALUE,KEY=VALUE`);
}
