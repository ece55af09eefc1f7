import { quote } from '../errors.js';

/** The engine recurses over a prefix that alternatives share, so this bounds its use of the stack. */
export const MAX_PATTERN_CHARACTERS = 2000;
const MAX_PATTERN_SIZE = 10_000;

/** The compile cost of the engine's slowest constructs, in units of one plain character. */
const UNICODE_CLASS_SIZE = 100;
const FOLDED_CHARACTERS_PER_UNIT = 50;
const LAST_CODE_POINT = 0x10ffff;

/** A regular expression that is malformed, too large or not supported by the engine. */
export class PatternError extends Error {}

const ESCAPE = String.raw`\\Q.*?(?:\\E|$)|\\[pPx]\{[^\\{}]*\}|\\.`;
const CLASS = String.raw`\[\^?\]?(?:\\.|[^\]\\])*\]?`;
const GROUP_OPENING = String.raw`\(\?(?:<?[=!]|>|[a-zA-Z-]*[:)])`;
const REPEAT = String.raw`(?:[*+?]|\{(?<least>\d+)(?:,(?<most>\d*))?\})[+?]?`;
const PIECE = new RegExp(`${ESCAPE}|${CLASS}|${GROUP_OPENING}|(?<repeat>${REPEAT})|.`, 'gsu');
const CLASS_MEMBER = /\\[pPx]\{[^\\{}]*\}|\\.|&&|./gsu;

/** Java's constructs that the engine lacks, or would silently read as something else. */
const UNSUPPORTED: readonly (readonly [start: RegExp, name: string])[] = [
  [/^\(\?[=!]/, 'lookahead'],
  [/^\(\?<[=!]/, 'lookbehind'],
  [/^\(\?>/, 'an atomic group'],
  [/^\\[1-9k]/, 'a backreference'],
  [/^(?:[*+?]|\{.*\})\+$/, 'a possessive quantifier'],
  [/^\(\?.*[dxuU]/, 'the flag'],
  [/^\\v/, 'the class'],
];

/**
 * Refuses unsupported constructs, and returns the pattern's size with its counted repeats expanded. The engine matches
 * in linear time but can take a second to compile a short pattern, so the size has to be known beforehand.
 */
export function checkedPatternSize(pattern: string): number {
  if (pattern.length > MAX_PATTERN_CHARACTERS)
    throw new PatternError(`it is longer than ${MAX_PATTERN_CHARACTERS} characters`);
  const enclosingSizes: number[] = [];
  let size = 0;
  let repeatableSize = 0;
  let tablesSize = 0;
  let ignoresCase = false;
  for (const { 0: piece, groups: { repeat, least, most } = {} } of pattern.matchAll(PIECE)) {
    checkSupported(piece);
    ignoresCase ||= /^\(\?.*i/.test(piece);
    tablesSize += tablesSizeOf(piece, ignoresCase);
    if (repeat !== undefined) {
      const copies = Math.min(MAX_PATTERN_SIZE, Math.max(1, Number(least ?? 0), Number(most ?? 0)));
      const growth = repeatableSize * (copies - 1) + 1;
      size += growth;
      repeatableSize += growth;
    } else if (piece === ')') {
      repeatableSize = size + 1;
      size = repeatableSize + (enclosingSizes.pop() ?? 0);
    } else if (piece.startsWith('(') && !piece.endsWith(')')) {
      enclosingSizes.push(size);
      size = 1;
    } else if (piece.startsWith('(') || piece === '\\Q\\E') {
      // Flags and empty quotations match nothing, so a repeat after them applies to what came before.
      size += 1;
    } else {
      repeatableSize = 1;
      size += piece.startsWith('\\Q') ? piece.length : 1;
    }
    checkSize(size + tablesSize);
  }
  return size + tablesSize;
}

function checkSize(size: number): void {
  if (size > MAX_PATTERN_SIZE)
    throw new PatternError(`its size, with repeats written out, is over ${MAX_PATTERN_SIZE}`);
}

function checkSupported(piece: string): void {
  const unsupported = UNSUPPORTED.find(([start]) => start.test(piece));
  if (unsupported) throw new PatternError(`${unsupported[1]} ${quote(piece)} is not supported`);
}

/** The work of building a piece's character tables, which repeats do not multiply. */
function tablesSizeOf(piece: string, ignoresCase: boolean): number {
  if (!piece.startsWith('[')) return /^\\p/i.test(piece) ? UNICODE_CLASS_SIZE : 0;
  const members = piece.slice(1).match(CLASS_MEMBER) ?? [];
  let size = 0;
  for (const [index, member] of members.entries()) {
    if (member === '[') throw new PatternError(`the nested class in ${quote(piece)} is not supported`);
    if (member === '&&') throw new PatternError(`the class intersection in ${quote(piece)} is not supported`);
    checkSupported(member);
    size += tablesSizeOf(member, ignoresCase);
    // To ignore case, the engine visits every character of a range.
    if (ignoresCase && members[index - 1] === '-') size += Math.floor(codePointOf(member) / FOLDED_CHARACTERS_PER_UNIT);
  }
  return size;
}

function codePointOf(member: string): number {
  if (!member.startsWith('\\x{')) return member.codePointAt(member.startsWith('\\') ? 1 : 0) ?? 0;
  return Math.min(Number.parseInt(member.slice(3), 16) || 0, LAST_CODE_POINT);
}
