export interface Token {
  readonly kind: 'key' | 'string' | 'literal' | 'punctuation';
  readonly text: string;
}

/** Deeper values are indented no further, or the layout would grow with the square of the depth. */
const MAX_INDENTS = 32;
const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"?|[{[]\s*[}\]]|[{}[\],:]|[^\s{}[\],:"]+/gs;

/** Truncated text cannot be parsed, so it is judged by its start. */
export function isJson(text: string, isTruncated: boolean): boolean {
  if (isTruncated) return /^\s*(\[\s*)*(\{\s*"|\[\s*["\d-])/.test(text.slice(0, 200));
  try {
    JSON.parse(text);
    return /^\s*[{[]/.test(text);
  } catch {
    return false;
  }
}

/** Indents the text itself. Parsing and printing it would round long numbers, reorder keys and drop repeated ones. */
export function layOutJson(json: string): Token[] {
  const words = json.match(TOKENS) ?? [];
  let depth = 0;
  const newLine = (): string => `\n${'  '.repeat(Math.max(0, Math.min(depth, MAX_INDENTS)))}`;

  return words.map((word, index): Token => {
    if (word.startsWith('"')) return { kind: words[index + 1] === ':' ? 'key' : 'string', text: word };
    if (word === '{' || word === '[') {
      depth++;
      return { kind: 'punctuation', text: word + newLine() };
    }
    if (word === '}' || word === ']') {
      depth--;
      return { kind: 'punctuation', text: newLine() + word };
    }
    if (word === ',') return { kind: 'punctuation', text: word + newLine() };
    if (word === ':') return { kind: 'punctuation', text: ': ' };
    return /^[{[]/.test(word)
      ? { kind: 'punctuation', text: word.replace(/\s/g, '') }
      : { kind: 'literal', text: word };
  });
}
