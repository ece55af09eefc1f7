import { quote } from '../errors.js';
import { numberLiteral } from './numbers.js';
import { checkDepth, invalidAt, type ArithmeticOperator, type Expression, type ArithmeticStep } from './syntax.js';
import { Tokenizer } from './tokenizer.js';
import { NULL, stringValue, truthValue } from './values.js';

/** Gives `null` for text that holds only space and comments. */
export function parse(source: string): Expression | null {
  const tokens = new Tokenizer(source);
  return tokens.current.kind === 'end' ? null : new Parser(tokens).selector();
}

/** Recursive descent, from the operators that bind loosest to those that bind tightest. */
class Parser {
  private depth = 0;

  constructor(private readonly tokens: Tokenizer) {}

  selector(): Expression {
    const expression = this.disjunction();
    if (this.tokens.current.kind !== 'end') throw this.tokens.unexpected('an operator or the end');
    return expression;
  }

  private disjunction(): Expression {
    const first = this.conjunction();
    const operands = [first];
    while (this.tokens.accept('OR')) operands.push(this.conjunction());
    return operands.length === 1 ? first : { kind: 'or', operands, offset: first.offset };
  }

  private conjunction(): Expression {
    const first = this.negation();
    const operands = [first];
    while (this.tokens.accept('AND')) operands.push(this.negation());
    return operands.length === 1 ? first : { kind: 'and', operands, offset: first.offset };
  }

  private negation(): Expression {
    const { offset } = this.tokens.current;
    if (!this.tokens.accept('NOT')) return this.equality();
    return { kind: 'not', operand: this.nested(offset, () => this.negation()), offset };
  }

  private equality(): Expression {
    let left = this.relation();
    const { offset } = left;
    for (;;) {
      const operator = this.tokens.accept('=', '<>', 'IS');
      if (operator === null) return left;
      if (operator === 'IS') {
        const negated = this.tokens.accept('NOT') !== null;
        this.tokens.expect('NULL');
        left = negatedIf(negated, { kind: 'is-null', operand: left, offset });
      } else {
        left = { kind: 'compare', operator, left, right: this.relation(), offset };
      }
    }
  }

  private relation(): Expression {
    const operand = this.sum();
    const { offset } = operand;
    const operator = this.tokens.accept('<', '<=', '>', '>=');
    if (operator !== null) return { kind: 'compare', operator, left: operand, right: this.sum(), offset };
    const negated = this.tokens.accept('NOT') !== null;
    if (this.tokens.accept('BETWEEN')) return this.between(operand, negated);
    if (this.tokens.accept('IN')) return negatedIf(negated, this.membership(operand));
    if (this.tokens.accept('LIKE')) return negatedIf(negated, this.like(operand));
    if (negated) throw this.tokens.unexpected('BETWEEN, IN or LIKE');
    return operand;
  }

  private between(operand: Expression, negated: boolean): Expression {
    const low = this.sum();
    this.tokens.expect('AND');
    return { kind: 'between', negated, operand, low, high: this.sum(), offset: operand.offset };
  }

  private membership(operand: Expression): Expression {
    if (operand.kind !== 'name') throw invalidAt(operand.offset, 'IN needs a name on its left');
    const members = new Set<string>();
    this.tokens.expect('(');
    do members.add(this.string());
    while (this.tokens.accept(','));
    this.tokens.expect(')');
    return { kind: 'in', operand, members, offset: operand.offset };
  }

  private like(operand: Expression): Expression {
    const pattern = this.string();
    const escape = this.tokens.accept('ESCAPE') ? this.escapeCharacter() : null;
    return { kind: 'like', operand, pattern, escape, offset: operand.offset };
  }

  private escapeCharacter(): string {
    const { offset } = this.tokens.current;
    const escape = this.string();
    if (!/^.$/su.test(escape)) throw invalidAt(offset, `ESCAPE needs exactly one character, not ${quote(escape)}`);
    return escape;
  }

  private string(): string {
    if (this.tokens.current.kind !== 'string') throw this.tokens.unexpected('a string');
    return this.tokens.take().text;
  }

  private sum(): Expression {
    return this.arithmetic(['+', '-'], () => this.product());
  }

  private product(): Expression {
    return this.arithmetic(['*', '/', '%'], () => this.unary());
  }

  private arithmetic(operators: readonly ArithmeticOperator[], operand: () => Expression): Expression {
    const first = operand();
    const rest: ArithmeticStep[] = [];
    for (let operator = this.tokens.accept(...operators); operator; operator = this.tokens.accept(...operators)) {
      rest.push({ operator, operand: operand() });
    }
    return rest.length === 0 ? first : { kind: 'arithmetic', first, rest, offset: first.offset };
  }

  private unary(): Expression {
    const { offset } = this.tokens.current;
    // NOT is here as well because ActiveMQ accepts `a = NOT b`.
    const operator = this.tokens.accept('+', '-', 'NOT');
    if (operator === null) return this.primary();
    const operand = this.nested(offset, () => this.unary());
    return operator === '+' ? operand : { kind: operator === '-' ? 'negate' : 'not', operand, offset };
  }

  private primary(): Expression {
    const { kind, text, offset } = this.tokens.current;
    if (kind === 'name') return this.nameOrCall();
    if (kind === 'string') return { kind: 'literal', value: stringValue(this.string()), offset };
    if (kind === 'number') return { kind: 'literal', value: numberLiteral(this.tokens.take().text, offset), offset };
    if (this.tokens.accept('TRUE', 'FALSE')) return { kind: 'literal', value: truthValue(text === 'TRUE'), offset };
    if (this.tokens.accept('NULL')) return { kind: 'literal', value: NULL, offset };
    if (this.tokens.accept('XPATH')) return { kind: 'xpath', text: this.string(), offset };
    if (this.tokens.accept('XQUERY')) {
      // ActiveMQ reads the query, and takes it to be false of every message.
      this.string();
      return { kind: 'literal', value: truthValue(false), offset };
    }
    if (!this.tokens.accept('(')) throw this.tokens.unexpected('a value');
    const inner = this.nested(offset, () => this.disjunction());
    this.tokens.expect(')');
    return inner;
  }

  private nameOrCall(): Expression {
    const { text: name, offset } = this.tokens.take();
    if (!this.tokens.accept('(')) return { kind: 'name', name, offset };
    const operands: Expression[] = [];
    do operands.push(this.nested(offset, () => this.disjunction()));
    while (this.tokens.accept(','));
    this.tokens.expect(')');
    return { kind: 'call', name, operands, offset };
  }

  private nested(offset: number, parseInner: () => Expression): Expression {
    checkDepth(++this.depth, offset);
    const inner = parseInner();
    this.depth--;
    return inner;
  }
}

function negatedIf(negated: boolean, operand: Expression): Expression {
  return negated ? { kind: 'not', operand, offset: operand.offset } : operand;
}
