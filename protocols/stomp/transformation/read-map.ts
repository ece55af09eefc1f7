import { MalformedError, quote } from '../../../model/errors.js';
import { encodePrimitiveMap, MAX_PRIMITIVE_VALUES, type Primitive } from '../../../model/message/primitives.js';
import { JsonNumber, type Json } from './exact-json.js';
import { elementsIn, isObject, parseJsonObject, asArray, type JsonObject } from './json.js';
import type { Notation } from './transformation.js';
import { parseXml } from './xml.js';
import type { XStreamElement } from './xstream-element.js';

/** XStream's names for Java's maps. */
const MAP_NAMES = new Set(['map', 'linked-hash-map', 'tree-map', 'hashtable', 'concurrent-hash-map']);
const INTEGER_BITS = { byte: 8, short: 16, int: 32, long: 64 } as const;

/**
 * The body of a map message, from a plain JSON object or from ActiveMQ's form, which names each value's type:
 * `<map><entry><string>count</string><int>3</int></entry></map>`, or `{"map":{"entry":{"string":"count","int":3}}}`.
 * Throws MalformedError.
 */
export function readMap(text: string, notation: Notation): Buffer {
  const map = notation === 'xml' ? rootMap(parseXml(text)) : jsonMap(parseJsonObject(text));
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

function jsonMap(json: JsonObject): Map<string, Primitive> {
  const [root] = isTyped(json) ? elementsIn(json) : [];
  return root === undefined ? plainMap(json) : rootMap(root);
}

function isTyped(json: JsonObject): boolean {
  const [name = '', ...otherNames] = Object.keys(json);
  const [content, ...others] = asArray(json[name] ?? null);
  const isEntries = content === '' || (isObject(content) && Object.keys(content).join() === 'entry');
  return MAP_NAMES.has(name) && otherNames.length === 0 && others.length === 0 && isEntries;
}

function plainMap(object: JsonObject): Map<string, Primitive> {
  return new Map(Object.entries(object).map(([name, json]) => [name, plainValue(json)]));
}

function plainValue(json: Json): Primitive {
  if (json === null) return { type: 'null', value: null };
  if (typeof json === 'boolean') return { type: 'boolean', value: json };
  if (typeof json === 'string') return { type: 'string', value: json };
  if (Array.isArray(json)) return { type: 'list', value: json.map(plainValue) };
  if (!(json instanceof JsonNumber)) return { type: 'map', value: plainMap(json) };
  return integerOf('int', json.text) ?? integerOf('long', json.text) ?? { type: 'double', value: Number(json.text) };
}

function integerOf(type: keyof typeof INTEGER_BITS, text: string): Primitive | undefined {
  if (!/^[+-]?\d{1,19}$/.test(text)) return undefined;
  const value = BigInt(text);
  if (BigInt.asIntN(INTEGER_BITS[type], value) !== value) return undefined;
  return type === 'long' ? { type, value } : { type, value: Number(value) };
}

/** XStream also reads Java's hexadecimal and octal, and below a long it reads unsigned values, as .NET writes bytes. */
function typedIntegerOf(type: keyof typeof INTEGER_BITS, text: string): Primitive | undefined {
  const [, sign, hex, octal, decimal] =
    /^([+-]?)(?:(?:0x|#)([\da-f]{1,16})|0([0-7]{1,22})|(\d{1,19}))$/i.exec(text) ?? [];
  const digits = decimal ?? (hex ? `0x${hex}` : octal && `0o${octal}`);
  if (digits === undefined) return undefined;
  const value = sign === '-' ? -BigInt(digits) : BigInt(digits);
  const bits = INTEGER_BITS[type];
  const isUnsigned = type !== 'long' && BigInt.asUintN(bits, value) === value;
  return integerOf(type, String(isUnsigned ? BigInt.asIntN(bits, value) : value));
}

function rootMap(root: XStreamElement): Map<string, Primitive> {
  if (!MAP_NAMES.has(root.name)) throw new MalformedError(`it is a ${quote(root.name)}, and not a "map"`);
  return typedMap(root);
}

function childrenOf({ content }: XStreamElement): readonly XStreamElement[] {
  if (typeof content !== 'string') return content;
  if (content.trim() !== '') throw new MalformedError('a map, an entry or a list in it has text in place of its parts');
  return [];
}

function textOf({ content }: XStreamElement): string {
  if (typeof content !== 'string') throw new MalformedError('a value in it is not text, a number or a boolean');
  return content;
}

function typedMap(element: XStreamElement): Map<string, Primitive> {
  return new Map(childrenOf(element).map(typedEntry));
}

function typedEntry(entry: XStreamElement): [string, Primitive] {
  const parts = childrenOf(entry);
  // JSON writers may reorder an object's keys, so the name is the first string, wherever that stands.
  const key = parts.find(({ name }) => name === 'string');
  const value = parts.find((part) => part !== key);
  if (key === undefined || value === undefined || parts.length > 2) {
    throw new MalformedError('an entry in it is not a name and one value');
  }
  return [textOf(key), typedValue(value)];
}

function typedValue(element: XStreamElement): Primitive {
  const { name: type } = element;
  if (type === 'null') return { type, value: null };
  if (MAP_NAMES.has(type)) return { type: 'map', value: typedMap(element) };
  if (type === 'list') return { type, value: childrenOf(element).map(typedValue) };
  const text = textOf(element);
  const value = scalarOf(type, text);
  if (value === undefined) throw new MalformedError(`${quote(text)} is not a value of the type ${quote(type)}`);
  return value;
}

function scalarOf(type: string, text: string): Primitive | undefined {
  switch (type) {
    case 'string':
      return { type, value: text };
    case 'char':
      return text.length <= 1 ? { type, value: text || '\0' } : undefined;
    case 'boolean':
      return /^(true|false)$/i.test(text) ? { type, value: text.toLowerCase() === 'true' } : undefined;
    case 'byte':
    case 'short':
    case 'int':
    case 'long':
      return typedIntegerOf(type, text);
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
