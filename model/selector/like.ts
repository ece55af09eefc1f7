import type { Budget } from './budget.js';
import { MAX_NEEDLE_CHARACTERS, search, widthAt } from './search.js';

const STEPS_PER_PATTERN_CHARACTER = 200;
const STEPS_PER_PART = 20;
const ANY_CHARACTER = null;

/** A part of a pattern without `%`, which matches a fixed number of characters. */
interface Run {
  readonly parts: (string | typeof ANY_CHARACTER)[];
  characters: number;
}

export type LikeTest = (text: string, budget: Budget) => boolean;

/** The first and last runs are anchored. Each other run takes its earliest match, so no backtracking is needed. */
export function compileLike(pattern: string, escape: string | null, compilation: Budget): LikeTest {
  compilation.spend(pattern.length * STEPS_PER_PATTERN_CHARACTER);
  const [first, ...middle] = runsOf(pattern, escape);
  const last = middle.pop();
  if (last === undefined) return (text, budget) => endOfRunAt(first, text, 0, budget) === text.length;
  return (text, budget) => {
    let position = endOfRunAt(first, text, 0, budget);
    for (const run of middle) {
      if (position < 0) return false;
      position = endOfEarliestRun(run, text, position, budget);
    }
    if (position < 0) return false;
    budget.spend(last.characters);
    const start = startOfLast(last.characters, text);
    return start >= position && endOfRunAt(last, text, start, budget) === text.length;
  };
}

function runsOf(pattern: string, escape: string | null): [Run, ...Run[]] {
  let run: Run = { parts: [], characters: 0 };
  const runs: [Run, ...Run[]] = [run];
  let afterPercent = false;
  const characters = Array.from(pattern);
  for (let index = 0; index < characters.length; index++) {
    const next = characters[index + 1];
    const escaped = characters[index] === escape && (next === '%' || next === '_' || next === escape);
    const character = characters[escaped ? ++index : index] ?? '';
    if (!escaped && character === '%') {
      afterPercent = true;
    } else if (!escaped && character === '_') {
      // `%_` is read as the equivalent `_%`, so that every later run starts with text to search for.
      append(run, ANY_CHARACTER);
    } else {
      if (afterPercent) runs.push((run = { parts: [], characters: 0 }));
      afterPercent = false;
      append(run, character);
    }
  }
  if (afterPercent) runs.push({ parts: [], characters: 0 });
  return runs;
}

function append(run: Run, character: string | typeof ANY_CHARACTER): void {
  const { parts } = run;
  const previous = parts.at(-1);
  if (typeof previous === 'string' && character !== ANY_CHARACTER) parts[parts.length - 1] = previous + character;
  else parts.push(character);
  run.characters++;
}

/** Returns -1 if the run does not match at `start`. */
function endOfRunAt({ parts }: Run, text: string, start: number, budget: Budget): number {
  let position = start;
  for (const part of parts) {
    budget.spend(STEPS_PER_PART + (part?.length ?? 0));
    if (part === ANY_CHARACTER ? position >= text.length : !text.startsWith(part, position)) return -1;
    position += part?.length ?? widthAt(text, position);
  }
  return position;
}

function endOfEarliestRun(run: Run, text: string, from: number, budget: Budget): number {
  const needle = run.parts[0]?.slice(0, MAX_NEEDLE_CHARACTERS) ?? '';
  for (let start = search(text, needle, from, budget); start >= 0; start = search(text, needle, start + 1, budget)) {
    const end = endOfRunAt(run, text, start, budget);
    if (end >= 0) return end;
  }
  return -1;
}

/** The offset of the last `characters` characters, which is negative if the text is shorter. */
function startOfLast(characters: number, text: string): number {
  let position = text.length;
  for (let count = 0; count < characters; count++) position -= widthAt(text, position - 2);
  return position;
}
