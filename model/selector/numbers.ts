import { quote } from '../errors.js';
import type { Primitive } from '../message/primitives.js';
import { invalidAt, type ArithmeticOperator } from './syntax.js';

export type Numeric = Extract<Primitive, { value: number | bigint }>;

const DECIMAL_INTEGER = /^[+-]?\d+$/;
const DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
const INTEGER_LITERAL = /^(0x[\da-f]+|\d+)(l?)$/i;

export function isNumeric(primitive: Primitive): primitive is Numeric {
  return typeof primitive.value === 'number' || typeof primitive.value === 'bigint';
}

export function isFloating({ type }: Primitive): boolean {
  return type === 'float' || type === 'double';
}

/** Reads a number token, which follows Java's syntax. */
export function numberLiteral(text: string, offset: number): Numeric {
  const [, digits, longSuffix] = INTEGER_LITERAL.exec(text) ?? [];
  if (digits === undefined) {
    const value = Number.parseFloat(text);
    return /f$/i.test(text) ? { type: 'float', value: Math.fround(value) } : { type: 'double', value };
  }
  const octal = /^0\d/.test(digits);
  if (octal && /[89]/.test(digits)) throw invalidAt(offset, `${quote(text)} is not an octal number`);
  const value = exactLong(octal ? `0o${digits}` : digits);
  if (value === null) {
    if (digits.startsWith('0')) throw invalidAt(offset, `${quote(text)} does not fit in a long`);
    return { type: 'double', value: Number(digits) };
  }
  const fitsInt = longSuffix === '' && BigInt.asIntN(32, value) === value;
  return fitsInt ? { type: 'int', value: Number(value) } : { type: 'long', value };
}

/** Reads a string that holds a decimal number, for comparing it with `other`. */
export function numberFromText(text: string, other: Numeric): Numeric | null {
  const trimmed = text.trim();
  if (!DECIMAL.test(trimmed)) return null;
  const value = Number(trimmed);
  if (other.type === 'float') return { type: 'float', value: Math.fround(value) };
  const mayBeRounded = !isFloating(other) && !Number.isSafeInteger(value) && DECIMAL_INTEGER.test(trimmed);
  const long = mayBeRounded ? exactLong(trimmed) : null;
  return long === null ? { type: 'double', value } : { type: 'long', value: long };
}

function exactLong(integer: string): bigint | null {
  // Checked as a double first, because BigInt takes more than linear time over a long run of digits.
  if (Math.abs(Number(integer)) > 2 ** 63) return null;
  const value = BigInt(integer);
  return BigInt.asIntN(64, value) === value ? value : null;
}

export function negate(operand: Numeric): Numeric {
  if (operand.type === 'long') return { type: 'long', value: BigInt.asIntN(64, -operand.value) };
  if (isFloating(operand)) return { type: operand.type, value: -operand.value };
  return { type: 'int', value: -operand.value | 0 };
}

/** Integers are promoted and wrap around as in Java. Everything else, `/` and `%` included, gives a double. */
export function calculate(operator: ArithmeticOperator, left: Numeric, right: Numeric): Numeric {
  if (operator === '/' || isFloating(left) || isFloating(right)) {
    return { type: 'double', value: onDoubles(operator, Number(left.value), Number(right.value)) };
  }
  if (left.type === 'long' || right.type === 'long') return onLongs(operator, BigInt(left.value), BigInt(right.value));
  if (operator === '*') return { type: 'int', value: Math.imul(left.value, right.value) };
  const value = onDoubles(operator, left.value, right.value);
  return operator === '%' ? { type: 'double', value } : { type: 'int', value: value | 0 };
}

function onDoubles(operator: ArithmeticOperator, left: number, right: number): number {
  switch (operator) {
    case '+':
      return left + right;
    case '-':
      return left - right;
    case '*':
      return left * right;
    case '/':
      return left / right;
    case '%':
      return left % right;
  }
}

function onLongs(operator: Exclude<ArithmeticOperator, '/'>, left: bigint, right: bigint): Numeric {
  switch (operator) {
    case '+':
      return { type: 'long', value: BigInt.asIntN(64, left + right) };
    case '-':
      return { type: 'long', value: BigInt.asIntN(64, left - right) };
    case '*':
      return { type: 'long', value: BigInt.asIntN(64, left * right) };
    case '%':
      return { type: 'double', value: right === 0n ? NaN : Number(left % right) };
  }
}

/** Writes a float or a double as Java does: `1.0`, `0.001`, `1.0E7`. */
export function floatingText(value: number, single: boolean): string {
  if (!Number.isFinite(value)) return String(value);
  if (value === 0) return Object.is(value, -0) ? '-0.0' : '0.0';
  const shortest = single ? shortestFloat(value) : value;
  const plain = Math.abs(shortest) >= 1e-3 && Math.abs(shortest) < 1e7;
  const [digits = '', exponent] = (plain ? String(shortest) : shortest.toExponential()).split('e');
  return (digits.includes('.') ? digits : `${digits}.0`) + (exponent === undefined ? '' : `E${Number(exponent)}`);
}

/** The number with the fewest digits that is the same 32-bit float: 0.1 rather than 0.10000000149011612. */
export function shortestFloat(value: number): number {
  for (let digits = 1; digits <= 9; digits++) {
    const candidate = Number(value.toPrecision(digits));
    if (Math.fround(candidate) === value) return candidate;
  }
  return value;
}
