// Options are checked by making them into the elements that a file would have, and reading those as a file's are read.
import { closestMatch } from 'leven';
import { Findings, type FileLocation } from '../config/diagnostics/findings.js';
import type { XmlAttribute, XmlElement } from '../config/xml/parse-xml.js';
import { quote, StartupError } from '../model/errors.js';

const IDENTIFIER = /^[a-z]\w*$/i;

/** Findings whose "lines" stand for options, and that speak of them by their paths. */
export class OptionFindings extends Findings {
  private readonly places: { readonly path: string; readonly attribute: string | null }[] = [];
  private readonly refusals: string[] = [];
  private readonly cautions: string[] = [];

  constructor() {
    super('options');
  }

  /** `attribute` is what a file calls that option. */
  lineFor(path: string, attribute: string | null): number {
    return this.places.push({ path, attribute }) - 1;
  }

  refuse(text: string): void {
    this.refusals.push(text);
  }

  override problem(place: FileLocation, text: string): void {
    this.refuse(this.reword(place, text));
  }

  override warn(place: FileLocation, text: string): void {
    this.cautions.push(this.reword(place, text));
  }

  override get hasProblems(): boolean {
    return this.refusals.length > 0;
  }

  override warningLines(): string[] {
    return this.cautions;
  }

  override toStartupError(): StartupError {
    return new StartupError([...new Set(this.refusals)].join('\n'));
  }

  private reword(place: FileLocation, text: string): string {
    if (typeof place !== 'number') return `${place.file}: ${text}`;
    const { path = 'options', attribute = null } = this.places[place] ?? {};
    const cause = text.replace(/\bline (\d+)/, (words, other: string) => this.places[Number(other)]?.path ?? words);
    const isAboutIt = attribute !== null && cause.startsWith(`${attribute} `);
    return isAboutIt ? path + cause.slice(attribute.length) : `${path}: ${cause}`;
  }
}

/** One value among the options, which may be of any type or missing. Whatever is wrong with it goes to the findings. */
export class Option {
  constructor(
    readonly value: unknown,
    private readonly path: string,
    private readonly findings: OptionFindings,
  ) {}

  get isGiven(): boolean {
    return this.value !== undefined;
  }

  /** The value is never shown, since it may be a password. */
  refuse(problem: string): void {
    this.findings.refuse(`${this.path} ${problem}`);
  }

  or(fallback: unknown): Option {
    return this.isGiven ? this : this.as(fallback);
  }

  as(value: unknown): Option {
    return new Option(value, this.path, this.findings);
  }

  /** As an object that may have these keys and no others. */
  fields<const Key extends string>(keys: readonly Key[]): Record<Key, Option> {
    const given = new Map(this.entries());
    for (const [key, option] of given) {
      if (!keys.some((known) => known === key)) option.refuse(`is unknown; did you mean ${closestMatch(key, keys)}?`);
    }
    // It has an entry for each key.
    return Object.fromEntries(keys.map((key) => [key, given.get(key) ?? this.at(key, undefined)])) as Record<
      Key,
      Option
    >;
  }

  /** As an object with any keys. */
  entries(): [key: string, option: Option][] {
    const { value } = this;
    if (isPlainObject(value)) return Object.entries(value).map(([key, field]) => [key, this.at(key, field)]);
    if (this.isGiven) this.refuse('must be a plain object');
    return [];
  }

  items(): Option[] {
    const { value, path, findings } = this;
    if (Array.isArray(value))
      return Array.from(value, (item, index) => new Option(item ?? null, `${path}[${index}]`, findings));
    if (this.isGiven) this.refuse('must be an array');
    return [];
  }

  text(): string | undefined {
    if (typeof this.value === 'string') return this.value;
    if (this.isGiven) this.refuse('must be a string');
    return undefined;
  }

  /** An element that stands for this option. Attributes that were not given are left out. */
  element(name: string, attributes: Readonly<Record<string, Option>> = {}, children: XmlElement[] = []): XmlElement {
    return {
      name,
      line: this.findings.lineFor(this.path, null),
      attributes: Object.entries(attributes).flatMap(([key, option]) => option.attribute(key)),
      children,
      texts: [],
    };
  }

  /** The elements in a chain of wrappers, of which the first is the outermost. */
  wrap(wrappers: readonly string[], elements: XmlElement[]): XmlElement[] {
    if (elements.length === 0) return [];
    return wrappers.reduceRight((inner, name) => [this.element(name, {}, inner)], elements);
  }

  private attribute(name: string): XmlAttribute[] {
    const { value } = this;
    if (typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean') {
      return [{ name, line: this.findings.lineFor(this.path, name), value: String(value), isLiteral: true }];
    }
    if (this.isGiven) this.refuse(`cannot be ${value === null ? 'null' : `of type ${typeof value}`}`);
    return [];
  }

  private at(key: string, value: unknown): Option {
    const step = IDENTIFIER.test(key) ? `.${key}` : `[${quote(key)}]`;
    return new Option(value, this.path + step, this.findings);
  }
}

/** By its tag rather than its prototype, which differs in a test runner's sandbox. */
function isPlainObject(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === '[object Object]';
}
