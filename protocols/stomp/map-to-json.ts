import { MalformedError } from '../../model/errors.js';
import { decodePrimitiveMap, type Primitive } from '../../model/primitives.js';
import { textOf } from './primitive-text.js';
import { MAX_TRANSFORMED_BYTES } from './transformations.js';

/** An element's name, and its content as JSON. */
type Child = readonly [name: string, json: string];

/** A map message's body in ActiveMQ's form, which map-from-json.ts describes. Throws MalformedError. */
export function mapToJson(body: Uint8Array | null): string {
  if (body !== null && body.length > MAX_TRANSFORMED_BYTES) {
    throw new MalformedError(`The map is over the limit of ${MAX_TRANSFORMED_BYTES} bytes`);
  }
  const map = body === null || body.length === 0 ? null : decodePrimitiveMap(body);
  return elementOf([childOf({ type: 'map', value: map ?? new Map<string, Primitive>() })]);
}

function childOf(primitive: Primitive): Child {
  const { type, value } = primitive;
  switch (type) {
    case 'map':
      return [
        type,
        elementOf(
          [...value].map(([name, item]) => ['entry', elementOf([['string', JSON.stringify(name)], childOf(item)])]),
        ),
      ];
    case 'list':
      return [type, elementOf(value.map(childOf))];
    case 'null':
      return [type, '""'];
    case 'bytes':
      return ['byte-array', JSON.stringify(textOf(primitive))];
    case 'char':
    case 'string':
      return [type, JSON.stringify(value)];
    case 'float':
    case 'double':
      return [type, Number.isFinite(value) ? textOf(primitive) : `"${value}"`];
    default:
      return [type, String(value)];
  }
}

function elementOf(children: readonly Child[]): string {
  if (children.length === 0) return '""';
  const byName = new Map<string, string[]>();
  for (const [name, json] of children) {
    const all = byName.get(name) ?? [];
    byName.set(name, all);
    all.push(json);
  }
  const members = [...byName].map(([name, all]) => `"${name}":${all.length === 1 ? all.join() : `[${all.join()}]`}`);
  return `{${members.join()}}`;
}
