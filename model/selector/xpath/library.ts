import { createRequire } from 'node:module';
import type { XmlNode } from './xml-node.js';

// The classes that the `xpath` package exports but declares no types for. That is why its version is pinned.

export interface Context {
  contextNode: XmlNode;
  contextPosition: number;
  contextSize: number;
  clone(): Context;
}

export interface Expression {
  evaluate(context: Context): Value;
}

/** A value is also an expression, which gives itself. */
export interface Value extends Expression {
  booleanValue(): boolean;
  stringValue(): string;
}

export interface NodeSet extends Value {
  nodes: XmlNode[];
  size: number;
  first(): XmlNode | null;
  compareWithString(text: Value, operator: unknown): Value;
}

export interface Step {
  readonly axis: number;
  readonly nodeTest: { matches(node: XmlNode, context: Context): boolean };
  readonly predicates: readonly Expression[];
}

export interface Path extends Expression {
  readonly filter?: Expression;
  readonly filterPredicates?: readonly Expression[];
  readonly locationPath?: { readonly absolute: boolean; readonly steps: readonly Step[] };
}

/** Unary minus has no left side. */
export interface Operation extends Expression {
  lhs?: Expression;
  rhs: Expression;
}

export interface FunctionCall extends Expression {
  readonly functionName: string;
  readonly arguments: readonly Expression[];
}

type Axis = 'ANCESTOR' | 'ANCESTORORSELF' | 'NAMESPACE' | 'PRECEDING' | 'PRECEDINGSIBLING';

export interface Library {
  parse(text: string): { readonly expression: { readonly expression: Expression } };
  readonly XPathContext: new (variables: null, namespaces: { getNamespace(prefix: string): string }) => Context;
  readonly PathExpr: (new () => Path) & {
    applyStep(step: Step, context: Context, from: XmlNode): XmlNode[];
    predicateMatches(predicate: Expression, context: Context): boolean;
  };
  readonly Step: Readonly<Record<Axis, number>>;
  readonly BarOperation: new () => Required<Operation>;
  readonly FunctionCall: new (name: string, operands: readonly Expression[]) => FunctionCall;
  readonly XNodeSet: new () => NodeSet;
  readonly XString: new (text: string) => Value;
}

let loaded: Library | undefined;

/** Loaded on first use: few selectors need it, and every thread would pay for it at start-up. */
export function library(): Library {
  return (loaded ??= createRequire(import.meta.url)('xpath') as Library);
}
