import { MalformedError } from '../../../model/errors.js';
import { decodePrimitiveMap, type Primitive } from '../../../model/message/primitives.js';
import { textOf } from '../primitive-text.js';
import { writeJson } from './json.js';
import { MAX_TRANSFORMED_BYTES, type Notation } from './transformation.js';
import { writeXml } from './xml.js';
import type { XStreamElement } from './xstream-element.js';

/** A map message's body in ActiveMQ's form, which read-map.ts describes. Throws MalformedError. */
export function writeMap(body: Uint8Array | null, notation: Notation): string {
  if (body !== null && body.length > MAX_TRANSFORMED_BYTES) {
    throw new MalformedError(`The map is over the limit of ${MAX_TRANSFORMED_BYTES} bytes`);
  }
  const map = body === null || body.length === 0 ? null : decodePrimitiveMap(body);
  const root = elementOf({ type: 'map', value: map ?? new Map<string, Primitive>() });
  return notation === 'json' ? writeJson(root) : writeXml(root);
}

function elementOf(primitive: Primitive): XStreamElement {
  const { type: name, value } = primitive;
  switch (name) {
    case 'map':
      return { name, content: [...value].map(([key, item]) => entryOf(key, item)) };
    case 'list':
      return { name, content: value.map(elementOf) };
    case 'null':
      return { name, content: [] };
    case 'bytes':
      return { name: 'byte-array', content: textOf(primitive) };
    case 'char':
    case 'string':
      return { name, content: value };
    case 'float':
    case 'double':
      return { name, content: textOf(primitive), isLiteral: Number.isFinite(value) };
    default:
      return { name, content: String(value), isLiteral: true };
  }
}

function entryOf(key: string, item: Primitive): XStreamElement {
  return { name: 'entry', content: [{ name: 'string', content: key }, elementOf(item)] };
}
