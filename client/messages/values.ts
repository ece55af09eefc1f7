// Converts between JavaScript values and the typed primitives of properties, maps and streams.
import { types } from 'node:util';
import { quote } from '../../model/errors.js';
import { MAX_PRIMITIVE_DEPTH, type Primitive } from '../../model/message/primitives.js';
import type { PropertyValue, Value } from '../api/values.js';
import { MessageError } from '../errors.js';
import { isRecord } from '../options/checks.js';

const BITS = { byte: 8, short: 16, int: 32, long: 64 } as const;

export function invalidMessage(problem: string, cause?: unknown): MessageError {
  return new MessageError('message-invalid', problem, cause === undefined ? undefined : { cause });
}

/** Entries whose value is `undefined` are left out, as in JSON. */
export function primitiveMapOf(entries: Iterable<readonly [unknown, unknown]>, depth = 1): Map<string, Primitive> {
  const map = new Map<string, Primitive>();
  for (const [key, value] of entries) {
    if (typeof key !== 'string' || key === '') throw invalidMessage('A name must be a string that is not empty');
    if (value !== undefined) map.set(key, primitiveOf(value, key, depth));
  }
  return map;
}

export function primitiveOf(value: unknown, name: string, depth = 1): Primitive {
  if (typeof value === 'string') return { type: 'string', value };
  if (typeof value === 'boolean') return { type: 'boolean', value };
  if (typeof value === 'bigint') return typed('long', value, name);
  if (typeof value === 'number') {
    if (Object.is(value | 0, value)) return { type: 'int', value };
    return Number.isSafeInteger(value) && value !== 0 ? typed('long', value, name) : { type: 'double', value };
  }
  if (value === null) return { type: 'null', value };
  if (types.isUint8Array(value)) return { type: 'bytes', value };
  if (depth >= MAX_PRIMITIVE_DEPTH) throw invalidMessage(`${quote(name)} is nested over ${MAX_PRIMITIVE_DEPTH} deep`);
  if (Array.isArray(value)) {
    return { type: 'list', value: Array.from(value, (item) => primitiveOf(item, name, depth + 1)) };
  }
  if (types.isMap(value)) return { type: 'map', value: primitiveMapOf(value, depth + 1) };
  if (isRecord(value) && typeof value.type === 'string' && 'value' in value)
    return typed(value.type, value.value, name);
  throw invalidMessage(
    `The value of ${quote(name)} must be a string, number, bigint, boolean, null, bytes, array, Map or { type, value }`,
  );
}

function typed(type: string, value: unknown, name: string): Primitive {
  if (type === 'char' && typeof value === 'string' && value.length === 1) return { type, value };
  if ((type === 'float' || type === 'double') && typeof value === 'number') return { type, value };
  const whole = typeof value === 'bigint' || Number.isInteger(value) ? BigInt(value as number | bigint) : null;
  const isWholeType = type === 'byte' || type === 'short' || type === 'int' || type === 'long';
  if (whole === null || !isWholeType || BigInt.asIntN(BITS[type], whole) !== whole) {
    throw invalidMessage(`The value of ${quote(name)} does not fit the type ${quote(type)}`);
  }
  return type === 'long' ? { type, value: whole } : { type, value: Number(whole) };
}

export function valueOf({ type, value }: Primitive): Value {
  switch (type) {
    case 'long':
      return Number.isSafeInteger(Number(value)) ? Number(value) : value;
    case 'bytes':
      return Buffer.from(value);
    case 'list':
      return value.map(valueOf);
    case 'map':
      return mapValues(value, valueOf);
    default:
      return value;
  }
}

export function typedValueOf(primitive: Primitive): PropertyValue {
  switch (primitive.type) {
    case 'null':
    case 'boolean':
    case 'string':
    case 'bytes':
      return valueOf(primitive);
    case 'list':
      return primitive.value.map(typedValueOf);
    case 'map':
      return mapValues(primitive.value, typedValueOf);
    case 'char':
      return { type: 'char', value: primitive.value };
    default:
      return primitive;
  }
}

export function mapValues<Result>(
  map: ReadonlyMap<string, Primitive>,
  convert: (primitive: Primitive) => Result,
): Map<string, Result> {
  return new Map(Array.from(map, ([key, primitive]) => [key, convert(primitive)]));
}
