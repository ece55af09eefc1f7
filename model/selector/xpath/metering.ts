import { OverBudgetError, type Budget } from '../budget.js';
import { library, type Context, type Expression, type FunctionCall, type NodeSet } from './library.js';
import type { Operation, Path, Step, Value } from './library.js';
import type { XmlNode } from './xml-node.js';

// The library has no limit on its work, and its node sets take quadratic time to build. So this module wraps each part
// of a parsed expression to charge the budget, and joins the steps of a path itself.

export const MAX_DEPTH = 512;
const STEPS_PER_PART = 200;
const STEPS_PER_CHARACTER = 50;
const STEPS_PER_FOUND_NODE = 60;
/** Work that is quadratic at worst, but runs at the speed of memory. */
const PAIRS_PER_STEP = 8;
const SEARCHES = new Set(['contains', 'substring-before', 'substring-after']);
/** The functions that go through a string in JavaScript, character by character. */
const SCANS = new Set(['translate', 'normalize-space', 'id']);

type Evaluate = (context: Context) => Value;
type Selection = (nodes: XmlNode[], context: Context) => XmlNode[];

/** Throws an OverBudgetError for an expression that is nested too deep. */
export function metered(expression: Expression, depth: number): Expression {
  if (depth > MAX_DEPTH) throw new OverBudgetError();
  const evaluate = evaluatorOf(expression, depth + 1);
  const { XString } = library();
  return {
    evaluate(context: Context): Value {
      const value = evaluate(context);
      budgetOf(context).spend(STEPS_PER_PART + (value instanceof XString ? value.stringValue().length : 0));
      return value;
    },
  };
}

function budgetOf(context: Context): Budget {
  return context.contextNode.meter.budget;
}

function evaluatorOf(expression: Expression, depth: number): Evaluate {
  const { PathExpr, BarOperation, FunctionCall } = library();
  if (expression instanceof PathExpr) return pathOf(expression, depth);
  if (expression instanceof FunctionCall) return callOf(expression, depth);
  if (isOperation(expression)) {
    expression.rhs = metered(expression.rhs, depth);
    if (expression.lhs) expression.lhs = metered(expression.lhs, depth);
  }
  if (!(expression instanceof BarOperation)) return (context) => expression.evaluate(context);
  return (context) => {
    const both = [expression.lhs, expression.rhs].flatMap((side) => nodesIn(side.evaluate(context)));
    return nodeSetOf(new Set(both), budgetOf(context));
  };
}

function isOperation(expression: Expression): expression is Operation {
  return 'rhs' in expression;
}

function callOf({ functionName: name, arguments: operands }: FunctionCall, depth: number): Evaluate {
  const { FunctionCall, XString } = library();
  // Java also supports XSLT's `current` function.
  if (name === 'current') return (context) => nodeSetOf([context.contextNode.ownerDocument], budgetOf(context));
  const parts = operands.map((operand) => metered(operand, depth));
  if (!SEARCHES.has(name) && !SCANS.has(name)) {
    const call = new FunctionCall(name, parts);
    return (context) => call.evaluate(context);
  }
  if (parts.length === 0) parts.push(new FunctionCall('string', []));
  return (context) => {
    const texts = parts.map((part) => part.evaluate(context).stringValue());
    const [first = 0, second = 0, third = 0] = texts.map((text) => text.length);
    budgetOf(context).spend(
      SEARCHES.has(name) ? (first * second) / PAIRS_PER_STEP : (first + second + third) * STEPS_PER_CHARACTER,
    );
    const values = texts.map((text) => new XString(text));
    return new FunctionCall(name, values).evaluate(context);
  };
}

function pathOf({ filter, filterPredicates = [], locationPath }: Path, depth: number): Evaluate {
  const start = filter && metered(filter, depth);
  if (start && filterPredicates.length === 0 && !locationPath) return (context) => start.evaluate(context);
  const selections = [
    predicatesOf(filterPredicates, depth),
    ...(locationPath?.steps ?? []).map((step) => stepOf(step, depth)),
  ];
  return (context) => {
    const { contextNode } = context;
    let nodes = start
      ? nodesIn(start.evaluate(context))
      : [locationPath?.absolute ? contextNode.ownerDocument : contextNode];
    for (const select of selections) nodes = select(nodes, context);
    return nodeSetOf(nodes, budgetOf(context));
  };
}

function stepOf(step: Step, depth: number): Selection {
  const { PathExpr, Step: axes } = library();
  const isBackwards = [axes.ANCESTOR, axes.ANCESTORORSELF, axes.PRECEDING, axes.PRECEDINGSIBLING].includes(step.axis);
  const filter = predicatesOf(step.predicates, depth);
  return (nodes, outer) => {
    const budget = budgetOf(outer);
    const context = outer.clone();
    const found = new Set<XmlNode>();
    budget.spend(STEPS_PER_PART);
    for (const from of nodes) {
      // On this axis the library puts each node in front of the others, which moves them all.
      budget.spend(STEPS_PER_FOUND_NODE + (step.axis === axes.PRECEDING ? from.order ** 2 / PAIRS_PER_STEP : 0));
      const onAxis =
        step.axis === axes.NAMESPACE
          ? from.namespaces().filter((node) => step.nodeTest.matches(node, context))
          : PathExpr.applyStep(step, context, from);
      budget.spend(onAxis.length * STEPS_PER_FOUND_NODE);
      if (isBackwards) onAxis.sort((one, other) => other.order - one.order);
      for (const node of filter(onAxis, context)) found.add(node);
    }
    return [...found];
  };
}

function predicatesOf(predicates: readonly Expression[], depth: number): Selection {
  const { PathExpr } = library();
  const tests = predicates.map((predicate) => metered(predicate, depth));
  return (nodes, outer) => {
    let kept = nodes;
    for (const test of tests) {
      if (kept.length === 0) break;
      const context = outer.clone();
      context.contextSize = kept.length;
      kept = kept.filter((node, index) => {
        context.contextNode = node;
        context.contextPosition = index + 1;
        return PathExpr.predicateMatches(test, context);
      });
    }
    return kept;
  };
}

function nodesIn(value: Value): XmlNode[] {
  if (value instanceof library().XNodeSet) return value.nodes;
  throw new TypeError('A path or a union needs a node set');
}

/** `distinct` holds no node twice. */
function nodeSetOf(distinct: Iterable<XmlNode>, budget: Budget): NodeSet {
  const nodes = [...distinct];
  budget.spend(nodes.length * STEPS_PER_FOUND_NODE);
  nodes.sort((one, other) => one.order - other.order);
  const set = new (library().XNodeSet)();
  const compareWithString = set.compareWithString.bind(set);
  set.nodes = nodes;
  set.size = nodes.length;
  set.first = () => nodes[0] ?? null;
  set.compareWithString = (text, operator) => {
    // An ordering reads the text as a number again for each node.
    budget.spend(nodes.length * (STEPS_PER_PART + text.stringValue().length));
    return compareWithString(text, operator);
  };
  return set;
}
