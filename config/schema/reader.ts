import { quote, withoutPasswords } from '../../model/errors.js';
import type { Findings } from '../diagnostics/findings.js';
import { correctMisspelling } from '../diagnostics/misspellings.js';
import { fillPlaceholders } from '../xml/placeholders.js';
import { withPropertiesUnwrapped } from '../xml/property-elements.js';
import { nameInFile, type ChildField, type ElementSchema, type Field, type ReadContext } from './schema.js';
import { explainUnknownElement, explainUnknownSetting } from '../diagnostics/unknown-names.js';
import { InvalidSetting, type ValueType } from './value-types.js';
import { newElement, type XmlAttribute, type XmlElement } from '../xml/parse-xml.js';

// Throughout this file, a result of undefined means that a problem has been reported.

export function readElement<T>(
  declaration: ElementSchema<T>,
  written: XmlElement,
  reading: ReadContext,
): T | undefined {
  const { findings } = reading;
  const element = withPropertiesUnwrapped(written);
  const label = declaration.label ?? `<${declaration.name}>`;
  const given = sortOut(declaration, label, element, findings);
  refuseText(element, findings);

  function read(key: string, field: Field<unknown>): unknown {
    const name = nameInFile(key, field);
    if (field.place === 'child') {
      return readChild(field, given.children.get(name) ?? newElement(name, element.line), reading);
    }
    const attribute = given.attributes.get(name);
    if (attribute !== undefined) return readValue(field.type, attribute, reading);
    if (field.fallback === undefined) findings.problem(element.line, `${label} has no ${name}; add it`);
    return field.fallback;
  }

  for (const [name, field] of Object.entries(declaration.noEffect)) {
    const found = given.attributes.get(name) ?? given.children.get(name);
    if (found === undefined) continue;
    if (field.place === 'attribute' || !field.isOpaque) read(name, field);
    findings.warn(found.line, `${name} in ${label} has no effect in Millrace; it can be removed`);
  }
  const values = Object.entries(declaration.settings).map(([key, field]) => [key, read(key, field)] as const);
  if (values.some(([, value]) => value === undefined)) return undefined;
  return reporting(element.line, findings, () =>
    declaration.build(Object.fromEntries(values), { ...reading, element }),
  );
}

function readChild<T>(field: ChildField<T>, wrapper: XmlElement, reading: ReadContext): T | undefined {
  const { findings } = reading;
  const combine = (built: unknown[]): T | undefined =>
    built.includes(undefined)
      ? undefined
      : reporting(wrapper.line, findings, () => field.combine(built, { ...reading, element: wrapper }));
  const label = `<${wrapper.name}>`;
  const names = field.choices.map((choice) => choice.name);
  refuseText(wrapper, findings);
  for (const { name, line } of wrapper.attributes) {
    findings.problem(
      line,
      `this ${label} only wraps other elements; remove ${quote(name)} or move it to the one inside`,
    );
  }
  const inside = wrapper.children.map((element) => correctMisspelling(element, names, findings));
  if (inside.length === 0 && field.fallback !== null) {
    return combine([readElement(field.fallback, newElement(field.fallback.name, wrapper.line), reading)]);
  }
  const [, second] = inside.filter(({ name }) => names.includes(name));
  if (second !== undefined && !field.repeats) {
    findings.problem(second.line, `${label} holds one element only; remove <${second.name}> or the one before it`);
  }
  const built = inside.map((element) => {
    const choice = field.choices.find(({ name }) => name === element.name);
    if (choice !== undefined) return readElement(choice, element, reading);
    findings.problem(element.line, explainUnknownElement(element, label, names));
    return undefined;
  });
  // Going on with the sound ones brings out the problems between them too.
  return combine(field.repeats ? built.filter((value) => value !== undefined) : built);
}

export function readValue<T>(type: ValueType<T>, attribute: XmlAttribute, reading: ReadContext): T | undefined {
  const { name, line } = attribute;
  const { findings } = reading;
  return reporting(line, findings, () => {
    const isSecret = type.isSecret ?? false;
    const value = attribute.isLiteral ? attribute.value : filledIn(attribute, isSecret, reading);
    if (value === undefined) return undefined;
    const parsed = type.parse(isSecret ? value : value.trim(), (text) => findings.warn(line, `${name} ${text}`));
    if (parsed !== undefined) return parsed;
    if (isSecret) throw new InvalidSetting(`${name} must be ${type.expected}`);
    const shown = quote(withoutPasswords(value));
    throw new InvalidSetting(
      type.isFixed
        ? `Millrace does not support ${name}=${shown}, only ${type.expected}; remove it if you can do without it`
        : `${name} cannot be ${shown}; it must be ${type.expected}`,
    );
  });
}

function filledIn({ name, line, value }: XmlAttribute, isSecret: boolean, reading: ReadContext): string | undefined {
  const { findings, placeholders } = reading;
  const missing: string[] = [];
  const filled = fillPlaceholders(value, placeholders.lookUp, {
    name,
    isSecret,
    onMissing: (text) => missing.push(text),
  });
  for (const text of missing) {
    if (placeholders.mayBeMissing) findings.warn(line, text);
    else findings.problem(line, text);
  }
  return missing.length === 0 || placeholders.mayBeMissing ? filled : undefined;
}

/** The text is not quoted: it may be a password that has slipped out of its tag. */
export function refuseText(element: XmlElement, findings: Findings): void {
  for (const { line } of element.texts) {
    findings.problem(line, `the text in <${element.name}> is not a setting; remove it or make it a comment`);
  }
}

function reporting<T>(line: number, findings: Findings, attempt: () => T): T | undefined {
  try {
    return attempt();
  } catch (error) {
    if (!(error instanceof InvalidSetting)) throw error;
    findings.problem(line, error.message);
    return undefined;
  }
}

interface Given {
  readonly attributes: ReadonlyMap<string, XmlAttribute>;
  readonly children: ReadonlyMap<string, XmlElement>;
}

/** Keeps what the declaration provides for, and reports all else. */
function sortOut(declaration: ElementSchema<unknown>, label: string, element: XmlElement, findings: Findings): Given {
  const declared = Object.entries({ ...declaration.settings, ...declaration.noEffect });
  const fields = new Map(declared.map(([key, field]) => [nameInFile(key, field), field]));
  const known = [...fields.keys()];

  function objection(name: string, place: Field<unknown>['place']): string | undefined {
    const field = fields.get(name);
    if (field?.place === place) return undefined;
    if (field?.place === 'child') return `${name} is not an attribute; write it as an element inside ${label}`;
    if (field?.place === 'attribute') return `${name} is not an element; write it as an attribute of ${label}`;
    for (const [wrapperName, wrapper] of fields) {
      if (place === 'child' && wrapper.place === 'child' && wrapper.choices.some((choice) => choice.name === name)) {
        return `<${name}> cannot stand directly in ${label}; wrap it in <${wrapperName}>`;
      }
    }
    return explainUnknownSetting(name, { owner: declaration.name, label, known });
  }

  function keep<Node extends XmlAttribute | XmlElement>(
    nodes: Node[],
    place: Field<unknown>['place'],
  ): Map<string, Node> {
    const kept = new Map<string, Node>();
    for (const written of nodes) {
      const node = correctMisspelling(written, known, findings);
      const twin = kept.get(node.name);
      const problem = twin ? `${node.name} is also given on line ${twin.line}; keep one` : objection(node.name, place);
      if (problem === undefined) kept.set(node.name, node);
      else findings.problem(node.line, problem);
    }
    return kept;
  }

  return { attributes: keep(element.attributes, 'attribute'), children: keep(element.children, 'child') };
}
