import { MalformedError, quote } from '../../model/errors.js';
import {
  encodePrimitiveMap,
  MAX_PRIMITIVE_DEPTH,
  MAX_PRIMITIVE_VALUES,
  type Primitive,
} from '../../model/primitives.js';
import { Numeral, parseExactly, type Json } from './exact-json.js';
import { MAX_TRANSFORMED_BYTES } from './transformations.js';

type JsonObject = Record<string, Json>;

/** What ActiveMQ's form spends on one value, and on one level of nesting, at most. */
const PARTS_PER_VALUE = 6;
const LEVELS_PER_MAP = 4;
const INTEGER_BITS = { byte: 8, short: 16, int: 32, long: 64 } as const;

/**
 * The body of a map message, from a plain JSON object or from ActiveMQ's form, which names each value's type:
 * `{"map":{"entry":[{"string":["city","Oslo"]},{"string":"count","int":3}]}}`. Throws MalformedError.
 */
export function mapFromJson(body: Buffer): Buffer {
  if (body.length > MAX_TRANSFORMED_BYTES)
    throw new MalformedError(`it is over the limit of ${MAX_TRANSFORMED_BYTES} bytes`);
  // The decoder also drops a byte order mark.
  const text = new TextDecoder().decode(body);
  const json = parseExactly(text, MAX_PRIMITIVE_VALUES * PARTS_PER_VALUE, MAX_PRIMITIVE_DEPTH * LEVELS_PER_MAP);
  if (!isObject(json)) throw new MalformedError('it is not a JSON object');
  const map = isTyped(json) ? typedMap(json.map ?? '') : plainMap(json);
  if (countValues([...map.values()]) > MAX_PRIMITIVE_VALUES) {
    throw new MalformedError(`it has more than ${MAX_PRIMITIVE_VALUES} values`);
  }
  return encodePrimitiveMap(map);
}

function countValues(values: readonly Primitive[]): number {
  const inside = ({ type, value }: Primitive): number =>
    type === 'map' || type === 'list' ? countValues([...value.values()]) : 0;
  return values.reduce((count, value) => count + 1 + inside(value), 0);
}

function isObject(json: Json | undefined): json is JsonObject {
  return typeof json === 'object' && json !== null && !Array.isArray(json) && !(json instanceof Numeral);
}

function plainMap(object: JsonObject): Map<string, Primitive> {
  return new Map(Object.entries(object).map(([name, json]) => [name, plainValue(json)]));
}

function plainValue(json: Json): Primitive {
  if (json === null) return { type: 'null', value: null };
  if (typeof json === 'boolean') return { type: 'boolean', value: json };
  if (typeof json === 'string') return { type: 'string', value: json };
  if (Array.isArray(json)) return { type: 'list', value: json.map(plainValue) };
  if (!(json instanceof Numeral)) return { type: 'map', value: plainMap(json) };
  return integerOf('int', json.text) ?? integerOf('long', json.text) ?? { type: 'double', value: Number(json.text) };
}

function integerOf(type: keyof typeof INTEGER_BITS, text: string): Primitive | undefined {
  if (!/^[+-]?\d{1,19}$/.test(text)) return undefined;
  const value = BigInt(text);
  if (BigInt.asIntN(INTEGER_BITS[type], value) !== value) return undefined;
  return type === 'long' ? { type, value } : { type, value: Number(value) };
}

// ActiveMQ's form is XML written as JSON: a child that repeats is an array, one that does not may be, and "" is empty.

function isTyped(json: JsonObject): boolean {
  const [content, ...others] = repeated(json.map);
  const hasOnly = (object: Json | undefined, key: string): boolean =>
    isObject(object) && Object.keys(object).join() === key;
  return hasOnly(json, 'map') && others.length === 0 && (content === '' || hasOnly(content, 'entry'));
}

function repeated(json: Json | undefined): Json[] {
  if (json === undefined) return [];
  return Array.isArray(json) ? json : [json];
}

function childrenOf(element: Json): [name: string, content: Json][] {
  if (element === '') return [];
  if (!isObject(element)) throw new MalformedError('a map, an entry or a list in it is not a JSON object');
  return Object.entries(element).flatMap(([name, all]) => repeated(all).map((one): [string, Json] => [name, one]));
}

function typedMap(content: Json): Map<string, Primitive> {
  return new Map(
    repeated(content)
      .flatMap(childrenOf)
      .map(([, entry]) => typedEntry(entry)),
  );
}

function typedEntry(entry: Json): [string, Primitive] {
  const parts = childrenOf(entry);
  // JSON writers may reorder an object's keys, so the name is the first string, wherever that stands.
  const name = parts.find(([type]) => type === 'string');
  const value = parts.find((part) => part !== name);
  if (name === undefined || value === undefined || parts.length > 2) {
    throw new MalformedError('an entry in it is not a name and one value');
  }
  return [textOf(name[1]), typedValue(...value)];
}

function typedValue(type: string, json: Json): Primitive {
  if (type === 'null') return { type, value: null };
  if (type === 'map') return { type, value: typedMap(json) };
  if (type === 'list') return { type, value: childrenOf(json).map((item) => typedValue(...item)) };
  const text = textOf(json);
  const value = scalarOf(type, text);
  if (value === undefined) throw new MalformedError(`${quote(text)} is not a value of the type ${quote(type)}`);
  return value;
}

function scalarOf(type: string, text: string): Primitive | undefined {
  switch (type) {
    case 'string':
      return { type, value: text };
    case 'char':
      return text.length === 1 ? { type, value: text } : undefined;
    case 'boolean':
      return /^(true|false)$/i.test(text) ? { type, value: text.toLowerCase() === 'true' } : undefined;
    case 'byte':
    case 'short':
    case 'int':
    case 'long':
      return integerOf(type, text);
    case 'float':
    case 'double':
      return text === 'NaN' || (text.trim() !== '' && !Number.isNaN(Number(text)))
        ? { type, value: Number(text) }
        : undefined;
    case 'byte-array':
      return /[^\sA-Za-z\d+/=]/.test(text) ? undefined : { type: 'bytes', value: Buffer.from(text, 'base64') };
    default:
      return undefined;
  }
}

/** ActiveMQ writes the string "12" as a number, and "true" as a boolean. */
function textOf(json: Json): string {
  if (json instanceof Numeral) return json.text;
  if (typeof json === 'string' || typeof json === 'boolean') return String(json);
  throw new MalformedError('a value in it is not text, a number or a boolean');
}
