import { quote } from '../errors.js';
import type { Budget } from './budget.js';
import { isNumeric } from './numbers.js';
import { PatternError } from './regex-size.js';
import { replaceAll, split } from './regex-split-replace.js';
import { compileRegex, type Regex } from './regex.js';
import type { Operand, EvaluationScope } from './scope.js';
import { invalidAt, type ExpressionOf } from './syntax.js';
import { comparison, NULL, stringValue, textOf, truthValue } from './values.js';

const STEPS_PER_LIST_MEMBER = 20;

/** Returns null if the pattern is computed from the message and is missing or invalid. */
export type RegexSource = (scope: EvaluationScope) => Regex | null;

/** The arguments of a call, by index, in the form that the function needs. */
interface Arguments {
  readonly count: number;
  value(index: number): Operand;
  regex(index: number): RegexSource;
}

interface BuiltIn {
  readonly minArguments: number;
  readonly maxArguments: number;
  readonly isCondition: boolean;
  readonly cost: number;
  readonly compile: (call: Arguments) => Operand;
}

const BUILT_INS = new Map<string, BuiltIn>([
  ['REGEX', { minArguments: 2, maxArguments: 2, isCondition: true, cost: 20, compile: compileRegexCall }],
  ['REPLACE', { minArguments: 3, maxArguments: 3, isCondition: false, cost: 50, compile: compileReplace }],
  ['SPLIT', { minArguments: 2, maxArguments: 3, isCondition: false, cost: 50, compile: compileSplit }],
  ['MAKELIST', { minArguments: 1, maxArguments: Infinity, isCondition: false, cost: 1, compile: compileMakeList }],
  ['INLIST', { minArguments: 2, maxArguments: 2, isCondition: true, cost: 5, compile: compileInList }],
]);

export function builtInOf({ name, operands, offset }: ExpressionOf<'call'>): BuiltIn {
  const builtIn = BUILT_INS.get(name);
  if (builtIn === undefined) {
    throw invalidAt(offset, `${quote(name)} is not one of the functions ${[...BUILT_INS.keys()].join(', ')}`);
  }
  const { minArguments: min, maxArguments: max } = builtIn;
  if (operands.length < min || operands.length > max) {
    const wanted = min === max ? min : `${min} or ${max}`;
    throw invalidAt(offset, `${name} takes ${wanted} arguments, not ${operands.length}`);
  }
  return builtIn;
}

/** A literal pattern is compiled once, and an error in it makes the selector invalid. */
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

function compileRegexCall(call: Arguments): Operand {
  const [pattern, subject] = [call.regex(0), call.value(1)];
  return (scope) => {
    const text = textOf(subject(scope), scope.budget);
    return truthValue(text !== null && (pattern(scope)?.find(text, 0, scope.budget) ?? null) !== null);
  };
}

function compileReplace(call: Arguments): Operand {
  const [subject, pattern, template] = [call.value(0), call.regex(1), call.value(2)];
  return (scope) => {
    const [text, regex, substitute] = [subject(scope), pattern(scope), template(scope)];
    if (text.type !== 'string' || regex === null || substitute.type !== 'string') return NULL;
    return stringValue(replaceAll(text.value, regex, substitute.value, scope.budget));
  };
}

function compileSplit(call: Arguments): Operand {
  const [subject, pattern] = [call.value(0), call.regex(1)];
  const max: Operand = call.count > 2 ? call.value(2) : () => ({ type: 'int', value: 0 });
  return (scope) => {
    const [text, regex, limit] = [subject(scope), pattern(scope), max(scope)];
    if (text.type !== 'string' || regex === null || !isNumeric(limit)) return NULL;
    return { type: 'list', value: split(text.value, regex, Number(limit.value), scope.budget).map(stringValue) };
  };
}

function compileMakeList(call: Arguments): Operand {
  const members = Array.from({ length: call.count }, (_, index) => call.value(index));
  return (scope) => ({ type: 'list', value: members.map((member) => member(scope)) });
}

function compileInList(call: Arguments): Operand {
  const [haystack, needle] = [call.value(0), call.value(1)];
  const equals = comparison('=', false);
  return (scope) => {
    const [members, wanted] = [haystack(scope), needle(scope)];
    if (members.type !== 'list') return NULL;
    scope.budget.spend(members.value.length * STEPS_PER_LIST_MEMBER);
    return truthValue(members.value.some((member) => equals(member, wanted, scope.budget) === true));
  };
}
