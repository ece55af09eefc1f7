import { createRequire } from 'node:module';
import type * as Engine from 're2js';
import { quote } from '../errors.js';
import type { Budget } from './budget.js';
import { MAX_PATTERN_CHARACTERS, PatternError, checkedPatternSize } from './regex-size.js';
import { MAX_NEEDLE_CHARACTERS, search } from './search.js';

const STEPS_PER_COMPILATION = 10_000;
const STEPS_PER_PARSED_CHARACTER = 200;
const STEPS_PER_PAIR_OF_CHARACTERS = 2;
const STEPS_PER_COMPILED_UNIT = 1000;
const STEPS_PER_SEARCH = 200;
const STEPS_PER_INSTRUCTION_AND_CHARACTER = 10;

const SPECIAL_CHARACTER = /[\\^$.|?*+()[\]{}]/;
/** An alternative that never matches. It keeps the engine from its one-pass analysis, which takes cubic time. */
const NO_ONE_PASS = String.raw`\b\B|`;

export interface Match {
  readonly start: number;
  readonly end: number;
  /** Empty for a group that took no part in the match; `null` for one that the pattern does not have. */
  group(reference: number | string): string | null;
}

export interface Regex {
  readonly groupCount: number;
  find(text: string, from: number, budget: Budget): Match | null;
}

let engine: typeof Engine | undefined;

/** Throws a `PatternError` for a pattern that cannot be used. */
export function compileRegex(pattern: string, budget: Budget): Regex {
  if (pattern.length <= MAX_NEEDLE_CHARACTERS && !SPECIAL_CHARACTER.test(pattern)) return plainText(pattern);
  // Parsing is quadratic at worst. Charge for it first, so that a pattern which the size check refuses is not free.
  const length = Math.min(pattern.length, MAX_PATTERN_CHARACTERS);
  budget.spend(STEPS_PER_COMPILATION + length * (STEPS_PER_PARSED_CHARACTER + length * STEPS_PER_PAIR_OF_CHARACTERS));
  budget.spend(checkedPatternSize(pattern) * STEPS_PER_COMPILED_UNIT);
  return searchWith(compileWithEngine(pattern));
}

function plainText(needle: string): Regex {
  return {
    groupCount: 0,
    find(text: string, from: number, budget: Budget): Match | null {
      budget.spend(STEPS_PER_SEARCH);
      const start = search(text, needle, from, budget);
      if (start < 0) return null;
      return { start, end: start + needle.length, group: (reference) => (reference === 0 ? needle : null) };
    },
  };
}

function compileWithEngine(pattern: string): Engine.RE2JS {
  // Loaded on first use: few selectors need it, and every thread would pay for it at start-up.
  engine ??= createRequire(import.meta.url)('re2js') as typeof Engine;
  try {
    return engine.RE2JS.compile(NO_ONE_PASS + pattern);
  } catch (error) {
    if (!(error instanceof engine.RE2JSSyntaxException)) throw error;
    const place = error.getPattern()?.replace(NO_ONE_PASS, '');
    throw new PatternError(error.getDescription() + (place ? ` in ${quote(place)}` : ''));
  }
}

function searchWith(program: Engine.RE2JS): Regex {
  const groupCount = program.groupCount();
  const stepsPerCharacter = program.programSize() * STEPS_PER_INSTRUCTION_AND_CHARACTER;
  return {
    groupCount,
    find(text: string, from: number, budget: Budget): Match | null {
      const steps = STEPS_PER_SEARCH + (text.length - from + 1) * stepsPerCharacter;
      budget.spend(steps);
      // Not `test`: its DFA is several times slower at worst, and keeps up to 8 MB for each pattern.
      const matcher = program.matcher(text);
      if (!matcher.find(from)) return null;
      let groupsPaid = false;
      const group = (reference: number | string): string | null => {
        const exists = typeof reference === 'number' ? reference <= groupCount : reference in program.namedGroups();
        if (!exists) return null;
        // The first use of a group repeats the search, this time carrying the bounds of every group.
        if (!groupsPaid) budget.spend(steps * groupCount);
        groupsPaid = true;
        return matcher.group(reference) ?? '';
      };
      return { start: matcher.start(), end: matcher.end(), group };
    },
  };
}
