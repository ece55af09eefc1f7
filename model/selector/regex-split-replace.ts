import type { Budget } from './budget.js';
import type { Match, Regex } from './regex.js';
import { widthAt } from './search.js';
import { STEPS_PER_BUILT_CHARACTER } from './values.js';

const STEPS_PER_TEMPLATE_CHARACTER = 100;
const TEMPLATE_PIECE = /\\(?<escaped>.)|\$(?<digits>\d+)|\$\{(?<name>\w+)\}|(?<plain>[^\\$]+)|./gs;

/** Java's `String.split`: a positive limit caps the number of pieces, and 0 drops empty pieces from the end. */
export function split(text: string, separator: Regex, limit: number, budget: Budget): string[] {
  const pieces: string[] = [];
  let position = 0;
  for (const { start, end } of matchesIn(text, separator, budget)) {
    if (pieces.length === limit - 1) break;
    if (end === 0) continue;
    pieces.push(text.slice(position, start));
    position = end;
  }
  if (pieces.length === 0) return [text];
  pieces.push(text.slice(position));
  while (limit === 0 && pieces.at(-1) === '') pieces.pop();
  return pieces;
}

/** Java's `String.replaceAll`, with `$1`, `${name}` and `\$` in the template; `null` if the template is malformed. */
export function replaceAll(text: string, regex: Regex, template: string, budget: Budget): string | null {
  budget.spend(text.length * STEPS_PER_BUILT_CHARACTER);
  let result = '';
  let position = 0;
  for (const match of matchesIn(text, regex, budget)) {
    const replacement = expand(template, match, regex.groupCount, budget);
    if (replacement === null) return null;
    result += text.slice(position, match.start) + replacement;
    position = match.end;
  }
  return result + text.slice(position);
}

function* matchesIn(text: string, regex: Regex, budget: Budget): Generator<Match> {
  for (let from = 0; from <= text.length;) {
    const match = regex.find(text, from, budget);
    if (match === null) return;
    yield match;
    from = match.end > match.start ? match.end : match.end + widthAt(text, match.end);
  }
}

function expand(template: string, match: Match, groupCount: number, budget: Budget): string | null {
  budget.spend((template.length + 1) * STEPS_PER_TEMPLATE_CHARACTER);
  let result = '';
  for (const { groups: { escaped, digits, name, plain } = {} } of template.matchAll(TEMPLATE_PIECE)) {
    let piece = escaped ?? plain ?? null;
    if (name !== undefined) piece = match.group(name);
    if (digits !== undefined) piece = numberedGroup(digits, match, groupCount);
    if (piece === null) return null;
    budget.spend(piece.length * STEPS_PER_BUILT_CHARACTER);
    result += piece;
  }
  return result;
}

/** The longest prefix of the digits that names a group is the group's number. The remaining digits are text. */
function numberedGroup(digits: string, match: Match, groupCount: number): string | null {
  let number = Number(digits[0]);
  let used = 1;
  while (used < digits.length && number * 10 + Number(digits[used]) <= groupCount) {
    number = number * 10 + Number(digits[used++]);
  }
  const group = match.group(number);
  return group === null ? null : group + digits.slice(used);
}
