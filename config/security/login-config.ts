import type { Findings } from '../diagnostics/findings.js';

// The syntax of JAAS's login.config. No token is ever quoted in a message, since an option may be a password.

export interface LoginModule {
  readonly className: string;
  readonly flag: string;
  readonly line: number;
  readonly options: readonly { readonly name: string; readonly value: string; readonly line: number }[];
}

interface Token {
  readonly text: string;
  readonly isSymbol: boolean;
  readonly line: number;
}

const FLAGS = ['required', 'requisite', 'sufficient', 'optional'];

/** Matches white space, a comment, either kind of string, a word, or any other character. */
const TOKEN = /\s+|\/\*[^]*?(?:\*\/|$)|\/\/.*|"((?:[^"\\\r\n]|\\.)*)"|'([^'\r\n]*)'|([^\s{};="'/]+)|(.)/g;

class SyntaxProblem extends Error {}

/** Returns the modules by entry name, or undefined if a problem was reported. */
export function parseLoginConfig(
  text: string,
  file: string,
  findings: Findings,
): Map<string, LoginModule[]> | undefined {
  const tokens = tokensOf(text);
  let position = 0;

  function next(expected: string, fits: (token: Token) => boolean): Token {
    const token = tokens[position];
    if (token === undefined || !fits(token))
      throw new SyntaxProblem(`${expected} is missing; correct it here or just before`);
    position++;
    return token;
  }
  const word = (expected: string): Token => next(expected, ({ isSymbol }) => !isSymbol);
  const symbol = (wanted: string): Token => next(`a "${wanted}"`, (token) => token.isSymbol && token.text === wanted);
  const isAtWord = (): boolean => tokens[position]?.isSymbol === false;

  function module(): LoginModule {
    const { text: className, line } = word('a login module');
    const flag = next(`one of ${FLAGS.join(', ')}`, (token) => FLAGS.includes(token.text.toLowerCase()));
    const options = [];
    while (isAtWord()) {
      const name = word('an option');
      symbol('=');
      options.push({ name: name.text, value: word("an option's value, in quotes,").text, line: name.line });
    }
    symbol(';');
    return { className, flag: flag.text.toLowerCase(), line, options };
  }

  const entries = new Map<string, LoginModule[]>();
  try {
    while (position < tokens.length) {
      const name = word("an entry's name");
      symbol('{');
      const modules = [];
      while (isAtWord()) modules.push(module());
      symbol('}');
      symbol(';');
      if (entries.has(name.text))
        findings.problem({ file, line: name.line }, 'an earlier entry has this name; keep one');
      entries.set(name.text, modules);
    }
  } catch (error) {
    if (!(error instanceof SyntaxProblem)) throw error;
    findings.problem({ file, line: (tokens[position] ?? tokens.at(-1))?.line ?? 1 }, error.message);
    return undefined;
  }
  return entries;
}

function tokensOf(text: string): Token[] {
  const tokens: Token[] = [];
  let line = 1;
  for (const [whole, doubleQuoted, singleQuoted, word, symbol] of text.matchAll(TOKEN)) {
    const content = doubleQuoted?.replaceAll(/\\(.)/g, '$1') ?? singleQuoted ?? word ?? symbol;
    if (content !== undefined) tokens.push({ text: content, isSymbol: symbol !== undefined, line });
    line += whole.match(/\r\n?|\n/g)?.length ?? 0;
  }
  return tokens;
}
