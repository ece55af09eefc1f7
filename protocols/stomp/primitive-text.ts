import type { Primitive } from '../../model/message/primitives.js';
import { shortestFloat } from '../../model/selector/numbers.js';

/** Formats a value as Java does, except that bytes are in Base64. */
export function textOf(primitive: Primitive): string {
  switch (primitive.type) {
    case 'float':
      return decimalOf(shortestFloat(primitive.value));
    case 'double':
      return decimalOf(primitive.value);
    case 'bytes':
      return Buffer.from(primitive.value).toString('base64');
    case 'list':
      return `[${primitive.value.map(textOf).join(', ')}]`;
    case 'map':
      return `{${[...primitive.value].map(([name, value]) => `${name}=${textOf(value)}`).join(', ')}}`;
    default:
      return String(primitive.value);
  }
}

/** Gives a whole number a decimal point too, as Java does. */
function decimalOf(value: number): string {
  const text = String(value);
  return /^-?\d+$/.test(text) ? `${text}.0` : text;
}
