import type { Budget } from './budget.js';

/** V8's `indexOf` takes quadratic time for needles beyond 250 characters, so it is given none longer than this. */
export const MAX_NEEDLE_CHARACTERS = 64;

/** `indexOf`, paid for by the distance that it covers. */
export function search(text: string, needle: string, from: number, budget: Budget): number {
  const start = text.indexOf(needle, from);
  budget.spend((start < 0 ? text.length : start + needle.length) - from);
  return start;
}

/** How many UTF-16 units the character at that position takes. */
export function widthAt(text: string, position: number): number {
  return (text.codePointAt(position) ?? 0) > 0xffff ? 2 : 1;
}
