import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { RefusedError } from '../../../model/errors.js';
import { compileSelector, CONVERT_STRINGS_PREFIX } from '../../../model/selector/selector.js';
import { compiled, messageWith, SAMPLE, verdictOf } from './samples.js';

const RUNS = { seed: 61616, numRuns: 3000 };

const textFrom = (pieces: string[], maxLength: number, separator = '') =>
  fc.array(fc.constantFrom(...pieces), { maxLength }).map((chosen) => chosen.join(separator));

function referenceLike([head, ...rest]: string[], text: string[]): boolean {
  if (head === undefined) return text.length === 0;
  if (head === '%')
    return referenceLike(rest, text) || (text.length > 0 && referenceLike([head, ...rest], text.slice(1)));
  return text.length > 0 && (head === '_' || head.replace('!', '') === text[0]) && referenceLike(rest, text.slice(1));
}

void test('LIKE agrees with a backtracking reference', () => {
  const patterns = fc.array(fc.constantFrom('a', 'a', 'b', '😀', '%', '%', '%', '_', '!%', '!!'), { maxLength: 7 });
  const texts = textFrom(['a', 'a', 'a', 'b', '😀', '%', '!', '\n'], 8);
  const agrees = fc.property(patterns, texts, (pattern, v) => {
    const selector = compiled(`v LIKE '${pattern.join('')}' ESCAPE '!'`);
    assert.equal(selector.matches(messageWith({ v }), 0), referenceLike(pattern, Array.from(v)));
  });
  fc.assert(agrees, RUNS);
});

void test("REGEX and REPLACE agree with JavaScript's engine on the syntax that both have", () => {
  const patterns = textFrom(['a', 'b', '.', 'a*', 'b+?', '(a|b)', '[^a]', '^', '$', '|', '(?:ab){1,2}', '\\b'], 5);
  const agrees = fc.property(patterns, textFrom(['a', 'b', ' '], 8), (pattern, v) => {
    const message = messageWith({ pattern, v, replaced: v.replace(new RegExp(pattern, 'g'), '<$&>') });
    assert.equal(verdictOf('REGEX(pattern, v)', message), String(new RegExp(pattern).test(v)));
    assert.equal(verdictOf("REPLACE(v, pattern, '<$0>') = replaced", message), 'true');
  });
  fc.assert(agrees, { ...RUNS, numRuns: 500 });
});

void test('neighbouring longs are told apart', () => {
  const exact = fc.property(fc.bigInt(-(2n ** 63n) + 1n, 2n ** 63n - 2n), (value) => {
    const message = messageWith({ v: { type: 'long', value } });
    assert.equal(verdictOf(`v = ${value} AND v < ${value + 1n} AND v + 1 = ${value + 1n}`, message), 'true');
  });
  fc.assert(exact, { ...RUNS, numRuns: 500 });
});

void test('any text is either refused with a position or evaluated without an error', () => {
  const words = `n city blob missing 1 0x 09 1e 2.5f 9223372036854775808 'a' '(' '%' ' ( ) , = <> < + - * / % /* --
    NOT AND OR BETWEEN IN LIKE ESCAPE IS NULL TRUE XPATH REGEX( SPLIT( INLIST( MAKELIST( REPLACE(`.split(/\s+/);
  const texts = fc.oneof(fc.string({ unit: 'binary' }), fc.string(), textFrom(words, 7, ' '));
  const survives = fc.property(texts, (text) => {
    try {
      compileSelector(text)?.matches(SAMPLE, 0);
    } catch (error) {
      assert.ok(error instanceof RefusedError);
      assert.match(error.reason, /^Invalid selector at position \d+: /);
    }
  });
  fc.assert(survives, RUNS);
});

void test('no operator or function fails on values of any type', () => {
  const names = fc.constantFrom('missing', ...SAMPLE.properties.keys());
  const forms = fc.constantFrom(
    ...['+', '-', '*', '/', '%'].map((operator) => `-X ${operator} Y + Z > 0 OR X ${operator} Y = Z`),
    "X BETWEEN Y AND Z OR X LIKE '%a_' OR Y IN ('a') OR Z",
    'REGEX(X, Y) OR REPLACE(X, Y, Z) = X',
    'INLIST(SPLIT(X, Y, Z), X) OR INLIST(X, Y) OR INLIST(MAKELIST(X, Y), Z)',
  );
  const prefixes = fc.constantFrom('', CONVERT_STRINGS_PREFIX);
  const survives = fc.property(prefixes, forms, fc.tuple(names, names, names), (prefix, form, chosen) => {
    const selector = compiled(prefix + form.replace(/\b[XYZ]\b/g, (slot) => chosen['XYZ'.indexOf(slot)] ?? ''));
    assert.doesNotThrow(() => selector.matches(SAMPLE, 0));
  });
  fc.assert(survives, RUNS);
});

void test('no pattern or replacement that a message holds makes an evaluation fail', () => {
  const pieces = [
    ...Array.from('a()[]{}|*+?^$.-,1&\\\ud800'),
    '(?',
    '(?i)',
    '(?<x>',
    '\\Q',
    '\\E',
    '\\p{',
    '\\x{',
    '${x}',
  ];
  const selector = compiled("REGEX(pattern, 'a1') AND REPLACE('a1', pattern, template) = ''");
  const survives = fc.property(textFrom(pieces, 8), textFrom(pieces, 3), (pattern, template) => {
    assert.doesNotThrow(() => selector.matches(messageWith({ pattern, template }), 0));
  });
  fc.assert(survives, RUNS);
});
