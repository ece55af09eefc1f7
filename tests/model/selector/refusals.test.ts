import assert from 'node:assert/strict';
import { test } from 'node:test';
import { compileSelector, CONVERT_STRINGS_PREFIX } from '../../../model/selector/selector.js';
import { assertRefused, compiled, messageWith, SAMPLE, verdictOf } from './samples.js';

const chain = (count: number, term: (index: number) => string, separator: string) =>
  Array.from({ length: count }, (_, index) => term(index)).join(separator);

const MISTAKES: [text: string, position: number, cause: RegExp][] = [
  ['n =', 4, /expected a value but found the end/],
  ['n == 1', 4, /expected a value but found "="/],
  ['n != 1', 3, /unexpected character "!"/],
  ['n = 😀', 5, /unexpected character "😀"/],
  ['(n = 1', 7, /expected "\)"/],
  ['n = 1)', 6, /expected an operator or the end/],
  ["city = 'open''", 8, /string is never closed/],
  ['n = 1 /*/', 7, /comment is never closed/],
  ['n = 1 AND', 10, /expected a value/],
  ["n 'AND' m", 3, /found the string "AND"/],
  ['n BETWEEN 1', 12, /expected "AND"/],
  ['n NOT 1', 7, /expected BETWEEN, IN or LIKE/],
  ['city IN ()', 10, /expected a string/],
  ['city IN (1, 2)', 10, /expected a string/],
  ["'a' IN ('a')", 1, /IN needs a name/],
  ['city LIKE 5', 11, /expected a string/],
  ["city LIKE 'a' ESCAPE 'ab'", 22, /exactly one character/],
  ["city LIKE 'a' ESCAPE ''", 22, /exactly one character/],
  ['n IS 1', 6, /expected "NULL"/],
  ['1 + 2', 1, /expected a condition/],
  ["yes AND 'text'", 9, /expected a condition/],
  ["NOT SPLIT(a, ',')", 5, /expected a condition/],
  ['n = NULL', 5, /use IS NULL/],
  ["city > 'A'", 8, /only with = and <>/],
  ['n BETWEEN 1 AND TRUE', 17, /only with = and <>/],
  ['n = 08', 5, /not an octal number/],
  ['n = 0xFFFFFFFFFFFFFFFF', 5, /does not fit in a long/],
  ['yes AND xpath a', 15, /expected a string but found "a"/],
  ['XQUERY', 7, /expected a string but found the end/],
  ["regex('a', b)", 1, /"regex" is not one of the functions REGEX, /],
  ["REGEX('a')", 1, /REGEX takes 2 arguments, not 1/],
  ['INLIST(SPLIT(a), 1)', 8, /SPLIT takes 2 or 3 arguments/],
];

void test('a mistake is refused with its cause and position, counted from after the prefix', () => {
  for (const [text, position, cause] of MISTAKES) {
    assertRefused(text, position, cause);
    assertRefused(CONVERT_STRINGS_PREFIX + text, position, cause);
  }
});

const UNUSABLE_PATTERNS: [pattern: string, cause: RegExp][] = [
  ['(a', /missing closing \) in "\(a"/],
  ['*a', /missing argument to repetition/],
  ['a(?=b)', /lookahead/],
  ['(?<!a)b', /lookbehind/],
  ['(?>a)', /atomic group/],
  ['(a)\\12', /backreference/],
  ['a{2}+', /possessive/],
  ['(?U)a', /flag "\(\?U\)"/],
  ['[\\v]', /class "\\\\v"/],
  ['[a[b]]', /nested class/],
  ['[a-z&&b]', /intersection/],
  ['a\\Z', /invalid escape sequence in "\\\\Z"/],
  ['a{1001}', /invalid repeat count/],
  ['a'.repeat(2001), /longer than 2000 characters/],
  ['a{1000}'.repeat(11), /is over 10000/],
  [`(${'a'.repeat(20)})(?i){1000}`, /is over 10000/],
  [`{0${'9'.repeat(400)}}${'a{1000}'.repeat(11)}`, /is over 10000/],
  ['\\pL'.repeat(101), /is over 10000/],
  [`(?i)${'[B-\\x{1e942}]'.repeat(5)}`, /is over 10000/],
];

void test('a regular expression that cannot be used is refused by name, or matches nothing if a message holds it', () => {
  for (const [pattern, cause] of UNUSABLE_PATTERNS) {
    assertRefused(`REGEX('${pattern}', v)`, 7, cause);
    assert.equal(verdictOf('REGEX(pattern, v)', messageWith({ pattern, v: 'ab' })), 'false', pattern);
  }
});

void test('long lists and flat chains work', () => {
  const members = chain(10_000, (index) => `'member-${index}'`, ', ');
  assert.equal(verdictOf(`v IN (${members})`, messageWith({ v: 'member-9999' })), 'true');
  assert.equal(verdictOf(`v IN (${members})`, messageWith({ v: 'member-10000' })), 'false');
  assert.equal(verdictOf(chain(20_000, (index) => `(n = ${20_000 - index})`, ' OR ')), 'true');
  assert.equal(verdictOf(chain(20_000, (index) => `n < ${20_000 - index}`, ' AND ')), 'false');
  assert.equal(verdictOf(`${chain(20_000, () => 'n', ' + ')} = 200000`), 'true');
  assert.equal(verdictOf(`${chain(1000, (index) => `REGEX('^a${index}', city)`, ' OR ')} OR yes`), 'true');
});

void test('length, tokens and the total of patterns are limited', () => {
  assert.equal(compiled(`v = '${'a'.repeat(4_000_000 - 6)}'`).matches(SAMPLE, 0), false);
  assertRefused(' '.repeat(4_000_001), 4_000_001, /longer than 4000000 characters/);
  assertRefused('a+'.repeat(125_001), 250_001, /more than 250000 tokens/);
  assertRefused(`yes OR v LIKE '${'_'.repeat(250_001)}'`, 8, /too large in total/);
  const patterns = chain(10, () => `REGEX('${'a{1000}'.repeat(9)}', v)`, ' OR ');
  assert.throws(() => compileSelector(patterns), /too large in total/);
});

void test('every way of nesting is limited', () => {
  assert.equal(compiled(`${'('.repeat(256)}yes${')'.repeat(256)}`).matches(SAMPLE, 0), true);
  assert.equal(compiled(`${'NOT '.repeat(256)}yes`).matches(SAMPLE, 0), true);
  const tooDeep = /nested more than 256 levels/;
  for (const opening of ['(', 'NOT ', '- ', '+', 'MAKELIST(']) {
    assertRefused(opening.repeat(50_000), 256 * opening.length + 1, tooDeep);
  }
  assertRefused(`a${' = a'.repeat(20_000)}`, 1, tooDeep);
  assertRefused(`a${' IS NULL'.repeat(20_000)}`, 1, tooDeep);
});

void test('the deepest regular expression fits on the stack inside the deepest selector', () => {
  const pattern = `${'.'.repeat(998)}a|${'.'.repeat(998)}b`;
  const selector = compiled(`${'no OR ('.repeat(254)}REGEX('${pattern}', v)${')'.repeat(254)}`);
  assert.equal(selector.matches(messageWith({ v: 'b'.repeat(1000) }), 0), true);
});

void test('patterns that make other engines backtrack get their answer', () => {
  const megabytes = messageWith({ v: 'a'.repeat(4_000_000) });
  assert.equal(verdictOf(`v LIKE '${'%a'.repeat(1000)}%b'`, megabytes), 'false');
  assert.equal(verdictOf(`v LIKE '${'%a_'.repeat(1000)}%a'`, megabytes), 'true');
  assert.equal(verdictOf("v LIKE '%ab%' OR REGEX('ab', v)", megabytes), 'false');
  assert.equal(verdictOf("REGEX('^(a+)+$', v)", messageWith({ v: `${'a'.repeat(10_000)}!` })), 'false');
});

void test('a message that would take more than the budget is selected neither way', () => {
  const message = messageWith({ v: 'a'.repeat(2_000_000), short: 'a'.repeat(20_000), large: 'a{1000}'.repeat(9) });
  for (const text of [
    `v LIKE '%${'a_'.repeat(500)}b%'`,
    `v LIKE '%${'a'.repeat(5000)}b${'a'.repeat(5000)}%'`,
    chain(100, () => "v LIKE '%b%'", ' OR '),
    chain(100, () => 'v < v', ' OR '),
    chain(100, () => "REGEX(large, 'b')", ' OR '),
    `${chain(1000, () => 'v', ' + ')} = ''`,
    "REGEX('(a*)*b', v)",
    "REPLACE(short, '', short) = ''",
    "INLIST(SPLIT(short, 'a*b|a'), 'b')",
  ]) {
    assert.equal(verdictOf(text, message), 'unknown', text.slice(0, 40));
  }
});

void test('each evaluation has a budget of its own', () => {
  const selector = compiled("REGEX('a.', v)");
  assert.equal(selector.matches(messageWith({ v: 'a'.repeat(2_000_000) }), 0), false);
  assert.equal(selector.matches(messageWith({ v: 'aa' }), 0), true);
});
