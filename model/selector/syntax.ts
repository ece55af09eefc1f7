import { RefusedError } from '../errors.js';
import type { Primitive } from '../message/primitives.js';

const MAX_DEPTH = 256;

export type ComparisonOperator = '=' | '<>' | '<' | '<=' | '>' | '>=';
export type ArithmeticOperator = '+' | '-' | '*' | '/' | '%';

export interface ArithmeticStep {
  readonly operator: ArithmeticOperator;
  readonly operand: Expression;
}

/** Chains of AND, OR and arithmetic are flat lists, so that their length costs no stack. */
export type Expression = { readonly offset: number } & Readonly<
  | { kind: 'literal'; value: Primitive }
  | { kind: 'name'; name: string }
  | { kind: 'call'; name: string; operands: readonly Expression[] }
  | { kind: 'negate'; operand: Expression }
  | { kind: 'arithmetic'; first: Expression; rest: readonly ArithmeticStep[] }
  | { kind: 'and' | 'or'; operands: readonly Expression[] }
  | { kind: 'not'; operand: Expression }
  | { kind: 'is-null'; operand: Expression }
  | { kind: 'compare'; operator: ComparisonOperator; left: Expression; right: Expression }
  | { kind: 'between'; negated: boolean; operand: Expression; low: Expression; high: Expression }
  | { kind: 'in'; operand: Expression; members: ReadonlySet<string> }
  | { kind: 'xpath'; text: string }
  | { kind: 'like'; operand: Expression; pattern: string; escape: string | null }
>;

export type ExpressionOf<Kind extends Expression['kind']> = Expression & { readonly kind: Kind };

export function invalidAt(offset: number, cause: string): RefusedError {
  return new RefusedError('selector-invalid', `Invalid selector at position ${offset + 1}: ${cause}`);
}

export function checkDepth(depth: number, offset: number): void {
  if (depth > MAX_DEPTH) throw invalidAt(offset, `it is nested more than ${MAX_DEPTH} levels deep`);
}
