import { quote } from '../errors.js';
import { invalidAt } from './syntax.js';

const MAX_CHARACTERS = 4_000_000;
const MAX_TOKENS = 250_000;

export interface Token {
  /** A `symbol` is an operator, a punctuation mark or a keyword. */
  readonly kind: 'symbol' | 'name' | 'number' | 'string' | 'end';
  /** Keywords are in upper case, and strings are without their quoting. */
  readonly text: string;
  readonly offset: number;
}

const SPACE_OR_LINE_COMMENT = /\s+|--[^\r\n]*/y;
const NUMBER = /0x[\da-f]+l?|\d+l|(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?[fd]?/iy;
const OPERATOR = /<>|<=|>=|[=<>+\-*/%(),]/y;
/** The characters of a Java identifier. */
const WORD = /[\p{L}\p{Nl}\p{Sc}\p{Pc}][\p{L}\p{Nl}\p{Sc}\p{Pc}\p{Nd}\p{Mn}\p{Mc}]*/uy;
const KEYWORD = /^(?:NOT|AND|OR|BETWEEN|LIKE|ESCAPE|IN|IS|TRUE|FALSE|NULL|XPATH|XQUERY)$/i;

/** Reads a selector one token at a time, so that the first mistake in the text is the one reported. */
export class Tokenizer {
  current: Token;
  private offset = 0;
  private count = 0;

  constructor(private readonly source: string) {
    if (source.length > MAX_CHARACTERS) {
      throw invalidAt(MAX_CHARACTERS, `it is longer than ${MAX_CHARACTERS} characters`);
    }
    this.current = this.read();
  }

  take(): Token {
    const taken = this.current;
    this.current = this.read();
    return taken;
  }

  /** Takes the current token if it is one of these symbols. */
  accept<Text extends string>(...symbols: readonly Text[]): Text | null {
    const { kind, text } = this.current;
    const symbol = kind === 'symbol' ? symbols.find((candidate) => candidate === text) : undefined;
    if (symbol === undefined) return null;
    this.take();
    return symbol;
  }

  expect(symbol: string): void {
    if (this.accept(symbol) === null) throw this.unexpected(quote(symbol));
  }

  unexpected(wanted: string): Error {
    const { kind, text, offset } = this.current;
    const found = kind === 'end' ? 'the end' : `${kind === 'string' ? 'the string ' : ''}${quote(text)}`;
    return invalidAt(offset, `expected ${wanted} but found ${found}`);
  }

  private read(): Token {
    this.skipSpaceAndComments();
    const { offset, source } = this;
    if (offset === source.length) return { kind: 'end', text: '', offset };
    if (++this.count > MAX_TOKENS) throw invalidAt(offset, `it has more than ${MAX_TOKENS} tokens`);
    if (source[offset] === "'") return { kind: 'string', text: this.readString(), offset };
    if (this.skip(OPERATOR)) return { kind: 'symbol', text: source.slice(offset, this.offset), offset };
    if (this.skip(NUMBER)) return { kind: 'number', text: source.slice(offset, this.offset), offset };
    if (this.skip(WORD)) {
      const text = source.slice(offset, this.offset);
      return KEYWORD.test(text) ? { kind: 'symbol', text: text.toUpperCase(), offset } : { kind: 'name', text, offset };
    }
    const [character = ''] = source.slice(offset, offset + 2);
    throw invalidAt(offset, `unexpected character ${quote(character)}`);
  }

  private skipSpaceAndComments(): void {
    for (;;) {
      if (this.skip(SPACE_OR_LINE_COMMENT)) continue;
      if (!this.source.startsWith('/*', this.offset)) return;
      const close = this.source.indexOf('*/', this.offset + 2);
      if (close < 0) throw invalidAt(this.offset, 'the comment is never closed');
      this.offset = close + 2;
    }
  }

  private readString(): string {
    const { offset, source } = this;
    let close = source.indexOf("'", offset + 1);
    while (close >= 0 && source[close + 1] === "'") close = source.indexOf("'", close + 2);
    if (close < 0) throw invalidAt(offset, 'the string is never closed');
    this.offset = close + 1;
    return source.slice(offset + 1, close).replaceAll("''", "'");
  }

  private skip(pattern: RegExp): boolean {
    pattern.lastIndex = this.offset;
    if (!pattern.test(this.source)) return false;
    this.offset = pattern.lastIndex;
    return true;
  }
}
