import type { Primitive } from '../message/primitives.js';
import type { Budget } from './budget.js';
import { calculate, floatingText, isFloating, isNumeric, numberFromText } from './numbers.js';
import type { ArithmeticOperator, ComparisonOperator } from './syntax.js';

/** SQL's three values: `null` is unknown. */
export type Truth = boolean | null;

export const NULL: Primitive = { type: 'null', value: null };
const TRUE: Primitive = { type: 'boolean', value: true };
const FALSE: Primitive = { type: 'boolean', value: false };

/** Higher than for reading a character, so that the budget bounds memory too. */
export const STEPS_PER_BUILT_CHARACTER = 4;
const STEPS_PER_CONVERTED_CHARACTER = 10;
const STEPS_PER_FLOATING_TEXT = 2000;

export function truthValue(truth: Truth): Primitive {
  if (truth === null) return NULL;
  return truth ? TRUE : FALSE;
}

export function stringValue(value: string | null): Primitive {
  return value === null ? NULL : { type: 'string', value };
}

export function truthOf(primitive: Primitive): Truth {
  return primitive.type === 'null' ? null : primitive.value === true;
}

/** The text that Java's `toString` gives, or null for NULL, bytes, maps and lists. */
export function textOf(primitive: Primitive, budget: Budget): string | null {
  const { type, value } = primitive;
  if (typeof value === 'object') return null;
  if (!isFloating(primitive)) return String(value);
  budget.spend(STEPS_PER_FLOATING_TEXT);
  return floatingText(Number(value), type === 'float');
}

/** Arithmetic and string `+`. Operands that do not suit the operator give NULL. */
export function applyArithmetic(
  operator: ArithmeticOperator,
  left: Primitive,
  right: Primitive,
  budget: Budget,
): Primitive {
  if (isNumeric(left) && isNumeric(right)) return calculate(operator, left, right);
  if (operator !== '+' || left.type !== 'string') return NULL;
  const suffix = textOf(right, budget);
  if (suffix === null) return NULL;
  budget.spend((left.value.length + suffix.length) * STEPS_PER_BUILT_CHARACTER);
  return stringValue(left.value + suffix);
}

export type Comparison = (left: Primitive, right: Primitive, budget: Budget) => Truth;

const ORDER_TESTS: Readonly<Record<ComparisonOperator, (order: number) => boolean>> = {
  '=': (order) => order === 0,
  '<>': (order) => order !== 0,
  '<': (order) => order < 0,
  '<=': (order) => order <= 0,
  '>': (order) => order > 0,
  '>=': (order) => order >= 0,
};

export function comparison(operator: ComparisonOperator, convertStrings: boolean): Comparison {
  const test = ORDER_TESTS[operator];
  return (left, right, budget) => {
    if (left.type === 'null' || right.type === 'null') return null;
    if (!convertStrings) return test(orderOf(left, right, budget));
    return test(orderOf(convertedFor(right, left, budget), convertedFor(left, right, budget), budget));
  };
}

/** NaN for values of unlike types, which makes every comparison but `<>` false. */
function orderOf(left: Primitive, right: Primitive, budget: Budget): number {
  if (isNumeric(left) && isNumeric(right)) {
    // JavaScript orders a bigint and a number exactly, but `===` would tell them apart.
    if (left.value < right.value) return -1;
    if (left.value > right.value) return 1;
    return left.value >= right.value ? 0 : NaN;
  }
  if (left.type !== right.type) return NaN;
  if (typeof left.value === 'string' && typeof right.value === 'string') {
    budget.spend(Math.min(left.value.length, right.value.length));
    if (left.value === right.value) return 0;
    return left.value < right.value ? -1 : 1;
  }
  return left.type === 'boolean' ? Number(left.value) - Number(right.value) : NaN;
}

function convertedFor(other: Primitive, primitive: Primitive, budget: Budget): Primitive {
  if (primitive.type !== 'string') return primitive;
  if (other.type === 'boolean') return truthValue(/^true$/i.test(primitive.value));
  if (!isNumeric(other)) return primitive;
  budget.spend(primitive.value.length * STEPS_PER_CONVERTED_CHARACTER);
  return numberFromText(primitive.value, other) ?? primitive;
}
