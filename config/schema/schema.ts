import { text, type ValueType } from './value-types.js';
import type { XmlElement } from '../xml/parse-xml.js';
import type { DataSources } from '../database/data-source.js';
import type { Findings } from '../diagnostics/findings.js';
import type { Installation } from '../xml/installation.js';
import type { PlaceholderResolver } from '../xml/placeholders.js';

/** An element that a file may hold, and what it comes to. */
export interface ElementSchema<T> {
  readonly name: string;
  /** How messages speak of it, if not as `<name>`. */
  readonly label?: string;
  readonly about: string;
  readonly settings: Readonly<Record<string, Field<unknown>>>;
  /** Settings that mean nothing in Millrace. They are checked all the same, and reported. */
  readonly noEffect: Readonly<Record<string, Field<unknown>>>;
  /** Gets a value for each of `settings`. To refuse them it throws InvalidSetting, or reports and returns undefined. */
  build(values: Readonly<Record<string, unknown>>, source: ElementContext): T | undefined;
}

export type ElementChoices<T> = readonly [ElementSchema<T>, ...ElementSchema<T>[]];

/** What goes with the reading of one configuration. */
export interface ReadContext {
  readonly findings: Findings;
  readonly installation: Installation;
  readonly placeholders: PlaceholderResolver;
  /** Only `<beans>` can have any. */
  readonly dataSources?: DataSources;
}

export interface ElementContext extends ReadContext {
  readonly element: XmlElement;
}

export type Field<T> = AttributeField<T> | ChildField<T>;

export interface AttributeField<T> {
  readonly place: 'attribute';
  readonly about: string;
  readonly type: ValueType<T>;
  /** Comes before the setting's name in a file, as `wireFormat.` does. */
  readonly prefix: string;
  /** Undefined if the attribute is required. */
  readonly fallback: T | undefined;
}

/** ActiveMQ wraps each child: `<deadLetterStrategy>` is the setting, and the `<discarding/>` in it is its value. */
export interface ChildField<T> {
  readonly place: 'child';
  readonly about: string;
  readonly choices: readonly ElementSchema<unknown>[];
  readonly repeats: boolean;
  /** What it holds is not looked at. */
  readonly isOpaque?: boolean;
  /** Stands in, with its own defaults, when the wrapper is missing or empty. */
  readonly fallback: ElementSchema<unknown> | null;
  /** Makes the setting's value of what the choices built. To refuse them it throws InvalidSetting. */
  combine(built: readonly unknown[], wrapper: ElementContext): T;
}

/** For `satisfies`, which then rejects a setting that T lacks or types otherwise. */
export type FieldsOf<T> = { readonly [Name in keyof T]?: Field<T[Name]> };

/** By name, an attribute's type or the elements that a child may hold. */
type NoEffect = Readonly<Record<string, ValueType<unknown> | ElementSchema<unknown>[] | 'any elements'>>;

interface ElementDefinition<Values, T> {
  readonly name: string;
  readonly label?: string;
  readonly about: string;
  readonly settings: { readonly [Name in keyof Values]: Field<Values[Name]> };
  readonly noEffect?: NoEffect;
  readonly build: (values: Values, source: ElementContext) => T | undefined;
}

/** Spring lets any element have one, for other beans to refer to. */
const SPRING_ID: NoEffect = { id: text };

export function element<Values extends Record<string, unknown>, T>(
  description: ElementDefinition<Values, T>,
): ElementSchema<T> {
  const noEffect = Object.entries({ ...description.noEffect, ...SPRING_ID }).map(
    ([name, takes]): [string, Field<unknown>] => {
      if (takes === 'any elements') return [name, { ...optionalChild([], ''), isOpaque: true }];
      return [name, Array.isArray(takes) ? optionalChild(takes, '') : optional(takes, '')];
    },
  );
  return { ...description, noEffect: Object.fromEntries(noEffect) };
}

/** An element with no settings of its own. */
export function constantElement<const T>(
  name: string,
  value: T,
  about: string,
  noEffect: NoEffect = {},
): ElementSchema<T> {
  return element({ name, about, settings: {}, noEffect, build: () => value });
}

/** An element whose work Millrace does not do, and which no client can miss. `loss` says what the operator will. */
export function ignoredElement(name: string, loss: string, noEffect: NoEffect = {}): ElementSchema<null> {
  return element({
    name,
    about: `Left out, with a warning: ${loss}.`,
    settings: {},
    noEffect,
    build(_, { element: written, findings }) {
      findings.warn(written.line, `<${name}> is left out: ${loss}`);
      return null;
    },
  });
}

/** For `noEffect`: attributes of one type, with spaces between their names. */
export function attributesOfType(type: ValueType<unknown>, names: string): NoEffect {
  return Object.fromEntries(
    names
      .trim()
      .split(/\s+/)
      .map((name) => [name, type]),
  );
}

export function attribute<T>(type: ValueType<T>, fallback: NoInfer<T>, about: string): AttributeField<T> {
  return { place: 'attribute', about, type, prefix: '', fallback };
}

export function optional<T>(type: ValueType<T>, about: string): AttributeField<T | null> {
  return attribute<T | null>(type, null, about);
}

export function required<T>(type: ValueType<T>, about: string): AttributeField<T> {
  return { place: 'attribute', about, type, prefix: '', fallback: undefined };
}

/** One of `choices`, by default the first. */
export function child<T>(choices: ElementChoices<T>, about: string): ChildField<T> {
  return { place: 'child', about, choices, repeats: false, fallback: choices[0], combine: ([only]: [T]) => only };
}

export function optionalChild<T>(choices: readonly ElementSchema<T>[], about: string): ChildField<T | null> {
  return { place: 'child', about, choices, repeats: false, fallback: null, combine: ([only]: T[]) => only ?? null };
}

export function children<T>(choices: readonly ElementSchema<T>[], about: string): ChildField<readonly T[]> {
  return { place: 'child', about, choices, repeats: true, fallback: null, combine: (all: T[]) => all };
}

/** The same child, with its value made into another. */
export function mapChild<T, U>(field: ChildField<T>, gather: (value: T, wrapper: ElementContext) => U): ChildField<U> {
  return { ...field, combine: (built, wrapper) => gather(field.combine(built, wrapper), wrapper) };
}

export function nameInFile(key: string, field: Field<unknown>): string {
  return field.place === 'attribute' ? field.prefix + key : key;
}

/** A declaration, and each that may stand anywhere inside it. */
export function reachableElements(declaration: ElementSchema<unknown>): ElementSchema<unknown>[] {
  const fields = Object.values({ ...declaration.settings, ...declaration.noEffect });
  const inside = fields.flatMap((field) => (field.place === 'child' ? field.choices : []));
  return [...new Set([declaration, ...inside.flatMap(reachableElements)])];
}
