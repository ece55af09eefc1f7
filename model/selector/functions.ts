import { quote } from '../errors.js';
import type { Budget } from './budget.js';
import { isNumeric } from './numbers.js';
import { replaceAll, split } from './regex-split-replace.js';
import { PatternError } from './regex-size.js';
import { compileRegex, type Regex } from './regex.js';
import type { Operand, EvaluationScope } from './scope.js';
import { invalidAt, type ExpressionOf } from './syntax.js';
import { comparison, NULL, stringValue, textOf, truthValue } from './values.js';

const STEPS_PER_LIST_MEMBER = 20;

/** Gives `null` if the pattern comes from a message that has none that can be used. */
export type RegexSource = (scope: EvaluationScope) => Regex | null;

/** The arguments of a call, by index, in the form that the function needs. */
interface Arguments {
  readonly count: number;
  value(index: number): Operand;
  regex(index: number): RegexSource;
}

interface BuiltIn {
  readonly fewestArguments: number;
  readonly mostArguments: number;
  readonly isCondition: boolean;
  readonly cost: number;
  readonly compile: (call: Arguments) => Operand;
}

const BUILT_INS = new Map<string, BuiltIn>([
  ['REGEX', { fewestArguments: 2, mostArguments: 2, isCondition: true, cost: 20, compile: regexTest }],
  ['REPLACE', { fewestArguments: 3, mostArguments: 3, isCondition: false, cost: 50, compile: replacement }],
  ['SPLIT', { fewestArguments: 2, mostArguments: 3, isCondition: false, cost: 50, compile: pieces }],
  ['MAKELIST', { fewestArguments: 1, mostArguments: Infinity, isCondition: false, cost: 1, compile: list }],
  ['INLIST', { fewestArguments: 2, mostArguments: 2, isCondition: true, cost: 5, compile: listTest }],
]);

export function builtInOf({ name, operands, offset }: ExpressionOf<'call'>): BuiltIn {
  const builtIn = BUILT_INS.get(name);
  if (builtIn === undefined) {
    throw invalidAt(offset, `${quote(name)} is not one of the functions ${[...BUILT_INS.keys()].join(', ')}`);
  }
  const { fewestArguments: fewest, mostArguments: most } = builtIn;
  if (operands.length < fewest || operands.length > most) {
    const wanted = fewest === most ? fewest : `${fewest} or ${most}`;
    throw invalidAt(offset, `${name} takes ${wanted} arguments, not ${operands.length}`);
  }
  return builtIn;
}

/** A pattern that is written in the selector is compiled once, and a fault in it refuses the selector. */
export function fixedRegex(pattern: string, offset: number, compilation: Budget): RegexSource {
  try {
    const regex = compileRegex(pattern, compilation);
    return () => regex;
  } catch (error) {
    if (!(error instanceof PatternError)) throw error;
    throw invalidAt(offset, `the regular expression cannot be used: ${error.message}`);
  }
}

export function computedRegex(operand: Operand): RegexSource {
  return (scope) => {
    const pattern = textOf(operand(scope), scope.budget);
    try {
      return pattern === null ? null : compileRegex(pattern, scope.budget);
    } catch (error) {
      if (error instanceof PatternError) return null;
      throw error;
    }
  };
}

function regexTest(call: Arguments): Operand {
  const [pattern, subject] = [call.regex(0), call.value(1)];
  return (scope) => {
    const text = textOf(subject(scope), scope.budget);
    return truthValue(text !== null && (pattern(scope)?.find(text, 0, scope.budget) ?? null) !== null);
  };
}

function replacement(call: Arguments): Operand {
  const [subject, pattern, template] = [call.value(0), call.regex(1), call.value(2)];
  return (scope) => {
    const [text, regex, substitute] = [subject(scope), pattern(scope), template(scope)];
    if (text.type !== 'string' || regex === null || substitute.type !== 'string') return NULL;
    return stringValue(replaceAll(text.value, regex, substitute.value, scope.budget));
  };
}

function pieces(call: Arguments): Operand {
  const [subject, pattern] = [call.value(0), call.regex(1)];
  const most: Operand = call.count > 2 ? call.value(2) : () => ({ type: 'int', value: 0 });
  return (scope) => {
    const [text, regex, limit] = [subject(scope), pattern(scope), most(scope)];
    if (text.type !== 'string' || regex === null || !isNumeric(limit)) return NULL;
    return { type: 'list', value: split(text.value, regex, Number(limit.value), scope.budget).map(stringValue) };
  };
}

function list(call: Arguments): Operand {
  const members = Array.from({ length: call.count }, (_, index) => call.value(index));
  return (scope) => ({ type: 'list', value: members.map((member) => member(scope)) });
}

function listTest(call: Arguments): Operand {
  const [haystack, needle] = [call.value(0), call.value(1)];
  const equals = comparison('=', false);
  return (scope) => {
    const [members, wanted] = [haystack(scope), needle(scope)];
    if (members.type !== 'list') return NULL;
    scope.budget.spend(members.value.length * STEPS_PER_LIST_MEMBER);
    return truthValue(members.value.some((member) => equals(member, wanted, scope.budget) === true));
  };
}
