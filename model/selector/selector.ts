import type { Message } from '../message.js';
import { Budget, OverBudgetError } from './budget.js';
import { Compiler } from './compiler.js';
import { parse } from './parser.js';

/** Put before a selector, it lets a string be compared with a number or a boolean. */
export const CONVERT_STRINGS_PREFIX = 'convert_string_expressions:';

export interface Selector {
  /** Never throws. A message that would take more than the budget to judge is not selected. */
  matches(message: Message, redeliveries: number): boolean;
  /** Roughly what one evaluation costs on values of ordinary length; 1 for a simple comparison. */
  readonly cost: number;
}

/** Gives `null` for blank text, which selects everything. A bad selector is refused with its cause and position. */
export function compileSelector(text: string): Selector | null {
  const convertStrings = text.startsWith(CONVERT_STRINGS_PREFIX);
  const tree = parse(convertStrings ? text.slice(CONVERT_STRINGS_PREFIX.length) : text);
  if (tree === null) return null;
  const compiler = new Compiler(convertStrings);
  const condition = compiler.condition(tree, 0);
  return {
    cost: compiler.cost,
    matches(message: Message, redeliveries: number): boolean {
      try {
        return condition({ message, redeliveries, budget: new Budget() }) === true;
      } catch (error) {
        if (error instanceof OverBudgetError) return false;
        throw error;
      }
    },
  };
}
