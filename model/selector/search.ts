import type { Budget } from './budget.js';

/** V8's `indexOf` takes quadratic time for needles beyond 250 characters, so it is given none longer than this. */
export const MAX_NEEDLE_CHARACTERS = 64;

const STEPS_PER_SEARCHED_CHARACTER = 2;

/** Calls `indexOf`, and charges the budget for the distance searched. */
export function search(text: string, needle: string, from: number, budget: Budget): number {
  const start = text.indexOf(needle, from);
  const end = start < 0 ? text.length : start + needle.length;
  budget.spend((end - from) * STEPS_PER_SEARCHED_CHARACTER);
  return start;
}

/** How many UTF-16 units the character at that position takes. */
export function widthAt(text: string, position: number): number {
  return (text.codePointAt(position) ?? 0) > 0xffff ? 2 : 1;
}
