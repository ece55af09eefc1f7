import type { Primitive } from '../../model/message/primitives.js';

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

/** The number with the fewest digits that is the same 32-bit float: 0.1 rather than 0.10000000149011612. */
function shortestFloat(value: number): number {
  for (let digits = 1; digits <= 9; digits++) {
    const candidate = Number(value.toPrecision(digits));
    if (Math.fround(candidate) === value) return candidate;
  }
  return value;
}

/** Gives a whole number a decimal point too, as Java does. */
function decimalOf(value: number): string {
  const text = String(value);
  return /^-?\d+$/.test(text) ? `${text}.0` : text;
}
