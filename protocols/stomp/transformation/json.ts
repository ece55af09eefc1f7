import { MalformedError } from '../../../model/errors.js';
import { MAX_PRIMITIVE_DEPTH, MAX_PRIMITIVE_VALUES } from '../../../model/message/primitives.js';
import { JsonNumber, parseExactJson, type Json } from './exact-json.js';
import type { XStreamElement } from './xstream-element.js';

// XML written as JSON: a child that repeats is an array, one that does not may be, and "" is empty.

export type JsonObject = Record<string, Json>;

/** The most JSON parts that one map value takes, and the most JSON levels that one nested map takes. */
const PARTS_PER_VALUE = 6;
const LEVELS_PER_MAP = 4;

/** Throws MalformedError. */
export function parseJsonObject(text: string): JsonObject {
  const json = parseExactJson(text, MAX_PRIMITIVE_VALUES * PARTS_PER_VALUE, MAX_PRIMITIVE_DEPTH * LEVELS_PER_MAP);
  if (!isObject(json)) throw new MalformedError('it is not a JSON object');
  return json;
}

export function isObject(json: Json | undefined): json is JsonObject {
  return typeof json === 'object' && json !== null && !Array.isArray(json) && !(json instanceof JsonNumber);
}

export function asArray(json: Json): Json[] {
  return Array.isArray(json) ? json : [json];
}

export function elementsIn(object: JsonObject): XStreamElement[] {
  return Object.entries(object).flatMap(([name, all]) =>
    asArray(all).map((one) => ({ name, content: contentOf(one) })),
  );
}

/** ActiveMQ writes the string "12" as a number, and "true" as a boolean. */
function contentOf(json: Json): XStreamElement['content'] {
  if (json === null) return [];
  if (json instanceof JsonNumber) return json.text;
  if (Array.isArray(json)) throw new MalformedError('an array in it lies directly within another');
  return isObject(json) ? elementsIn(json) : String(json);
}

export function writeJson(root: XStreamElement): string {
  return membersOf([root]);
}

function membersOf(children: readonly XStreamElement[]): string {
  if (children.length === 0) return '""';
  const byName = new Map<string, string[]>();
  for (const { name, content, isLiteral } of children) {
    const all = byName.get(name) ?? [];
    byName.set(name, all);
    if (typeof content !== 'string') all.push(membersOf(content));
    else all.push(isLiteral ? content : JSON.stringify(content));
  }
  const members = [...byName].map(([name, all]) => `"${name}":${all.length === 1 ? all.join() : `[${all.join()}]`}`);
  return `{${members.join()}}`;
}
