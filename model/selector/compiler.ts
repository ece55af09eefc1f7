import { invariant } from '../errors.js';
import { Budget, OverBudgetError } from './budget.js';
import { builtInOf, computedRegex, fixedRegex, type RegexSource } from './functions.js';
import { compileLike } from './like.js';
import { isNumeric, negate } from './numbers.js';
import { compileIdentifier, type Condition, type Operand } from './scope.js';
import { checkDepth, invalidAt, type ComparisonOperator, type Expression, type ExpressionOf } from './syntax.js';
import { comparison, NULL, applyArithmetic, truthOf, truthValue } from './values.js';
import { compileXPath, MAX_XPATH_CHARACTERS } from './xpath/xpath.js';

const LIKE_COST = 2;

/** Checks the types in a syntax tree and turns it into closures. `depth` is the number of operators around a node. */
export class Compiler {
  /** The cost of evaluating all expressions compiled so far, in simple comparisons. */
  cost = 0;
  private readonly budget = new Budget();
  private xpathCharacters = 0;

  constructor(private readonly convertStrings: boolean) {}

  condition(node: Expression, depth: number): Condition {
    checkDepth(depth, node.offset);
    switch (node.kind) {
      case 'and':
      case 'or':
        return this.junction(node, depth + 1);
      case 'not':
        return this.negation(node, depth + 1);
      case 'is-null':
        return this.nullTest(node, depth + 1);
      case 'compare':
        return this.compare(node, depth + 1);
      case 'between':
        return this.between(node, depth + 1);
      case 'in':
        return this.membership(node, depth + 1);
      case 'like':
        return this.like(node, depth + 1);
      case 'xpath':
        return this.xpath(node);
      default: {
        if (node.kind !== 'name' && !isCondition(node)) throw invalidAt(node.offset, 'expected a condition');
        const operand = this.operand(node, depth);
        this.cost++;
        return (scope) => truthOf(operand(scope));
      }
    }
  }

  private operand(node: Expression, depth: number): Operand {
    checkDepth(depth, node.offset);
    switch (node.kind) {
      case 'literal': {
        const { value } = node;
        return () => value;
      }
      case 'name':
        return compileIdentifier(node.name);
      case 'negate':
        return this.negative(node, depth + 1);
      case 'arithmetic':
        return this.arithmetic(node, depth + 1);
      case 'call':
        return this.call(node, depth + 1);
      default: {
        const condition = this.condition(node, depth);
        return (scope) => truthValue(condition(scope));
      }
    }
  }

  private junction(node: ExpressionOf<'and' | 'or'>, depth: number): Condition {
    const conditions = node.operands.map((operand) => this.condition(operand, depth));
    const decisive = node.kind === 'or';
    return (scope) => {
      let unknown = false;
      for (const condition of conditions) {
        const truth = condition(scope);
        if (truth === decisive) return decisive;
        unknown ||= truth === null;
      }
      return unknown ? null : !decisive;
    };
  }

  private negation(node: ExpressionOf<'not'>, depth: number): Condition {
    const condition = this.condition(node.operand, depth);
    return (scope) => {
      const truth = condition(scope);
      return truth === null ? null : !truth;
    };
  }

  private nullTest(node: ExpressionOf<'is-null'>, depth: number): Condition {
    const operand = this.operand(node.operand, depth);
    this.cost++;
    return (scope) => operand(scope).type === 'null';
  }

  private compare(node: ExpressionOf<'compare'>, depth: number): Condition {
    const left = this.comparand(node.operator, node.left, depth);
    const right = this.comparand(node.operator, node.right, depth);
    const test = comparison(node.operator, this.convertStrings);
    this.cost++;
    return (scope) => test(left(scope), right(scope), scope.budget);
  }

  /** NOT BETWEEN is `< OR >`, which for values of unlike types is not the negation of `>= AND <=`. */
  private between(node: ExpressionOf<'between'>, depth: number): Condition {
    const { negated } = node;
    const operand = this.comparand('<', node.operand, depth);
    const low = this.comparand('<', node.low, depth);
    const high = this.comparand('<', node.high, depth);
    const testLow = comparison(negated ? '<' : '>=', this.convertStrings);
    const testHigh = comparison(negated ? '>' : '<=', this.convertStrings);
    this.cost += 2;
    return (scope) => {
      const value = operand(scope);
      const againstLow = testLow(value, low(scope), scope.budget);
      const againstHigh = testHigh(value, high(scope), scope.budget);
      if (againstLow === negated || againstHigh === negated) return negated;
      return againstLow === null || againstHigh === null ? null : !negated;
    };
  }

  private comparand(operator: ComparisonOperator, node: Expression, depth: number): Operand {
    if (node.kind === 'literal' && node.value.type === 'null') {
      throw invalidAt(node.offset, 'NULL cannot be compared; use IS NULL or IS NOT NULL');
    }
    const ordered = operator !== '=' && operator !== '<>';
    if (ordered && (isCondition(node) || (node.kind === 'literal' && !isNumeric(node.value)))) {
      throw invalidAt(node.offset, 'strings and booleans can be compared only with = and <>');
    }
    return this.operand(node, depth);
  }

  private membership(node: ExpressionOf<'in'>, depth: number): Condition {
    const { members } = node;
    const operand = this.operand(node.operand, depth);
    this.cost++;
    return (scope) => {
      const { type, value } = operand(scope);
      if (type !== 'string') return null;
      scope.budget.spend(value.length);
      return members.has(value);
    };
  }

  private like(node: ExpressionOf<'like'>, depth: number): Condition {
    const operand = this.operand(node.operand, depth);
    const test = withinBudget(node, () => compileLike(node.pattern, node.escape, this.budget));
    this.cost += LIKE_COST;
    return (scope) => {
      const { type, value } = operand(scope);
      return type === 'null' ? null : type === 'string' && test(value, scope.budget);
    };
  }

  private xpath({ text, offset }: ExpressionOf<'xpath'>): Condition {
    this.xpathCharacters += text.length;
    if (this.xpathCharacters > MAX_XPATH_CHARACTERS) {
      throw invalidAt(offset, `its XPath expressions have more than ${MAX_XPATH_CHARACTERS} characters`);
    }
    this.cost++;
    return compileXPath(text, offset);
  }

  private negative(node: ExpressionOf<'negate'>, depth: number): Operand {
    const operand = this.operand(node.operand, depth);
    this.cost++;
    return (scope) => {
      const value = operand(scope);
      return isNumeric(value) ? negate(value) : NULL;
    };
  }

  private arithmetic(node: ExpressionOf<'arithmetic'>, depth: number): Operand {
    const first = this.operand(node.first, depth);
    const rest = node.rest.map(({ operator, operand }) => ({ operator, operand: this.operand(operand, depth) }));
    this.cost += rest.length;
    return (scope) => {
      let result = first(scope);
      for (const { operator, operand } of rest)
        result = applyArithmetic(operator, result, operand(scope), scope.budget);
      return result;
    };
  }

  private call(node: ExpressionOf<'call'>, depth: number): Operand {
    const { cost, compile } = builtInOf(node);
    const argumentAt = (index: number): Expression => {
      const argument = node.operands[index];
      invariant(argument, 'a function reads only the arguments that it was given');
      return argument;
    };
    this.cost += cost + node.operands.length;
    return compile({
      count: node.operands.length,
      value: (index) => this.operand(argumentAt(index), depth),
      regex: (index) => this.regex(argumentAt(index), depth),
    });
  }

  private regex(node: Expression, depth: number): RegexSource {
    if (node.kind === 'literal' && node.value.type === 'string') {
      const pattern = node.value.value;
      return withinBudget(node, () => fixedRegex(pattern, node.offset, this.budget));
    }
    return computedRegex(this.operand(node, depth));
  }
}

/** Whether the syntax alone shows that the node's value is true, false or unknown. */
function isCondition(node: Expression): boolean {
  if (node.kind === 'literal') return node.value.type === 'boolean' || node.value.type === 'null';
  if (node.kind === 'call') return builtInOf(node).isCondition;
  return node.kind !== 'name' && node.kind !== 'negate' && node.kind !== 'arithmetic';
}

function withinBudget<Compiled>({ offset }: Expression, compilePattern: () => Compiled): Compiled {
  try {
    return compilePattern();
  } catch (error) {
    throw error instanceof OverBudgetError ? invalidAt(offset, 'its patterns are too large in total') : error;
  }
}
