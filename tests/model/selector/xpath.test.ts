import assert from 'node:assert/strict';
import { test } from 'node:test';
import { deflateSync } from 'node:zlib';
import fc from 'fast-check';
import { utf8ToJavaText } from '../../../model/codec/mutf8.js';
import type { Envelope } from '../../../model/message/envelope.js';
import type { Message } from '../../../model/message/message.js';
import { compileSelector } from '../../../model/selector/selector.js';
import { messageWith } from './samples.js';

const xpath = (expression: string) => `XPATH '${expression.replaceAll("'", "''")}'`;
const withBody = (bodyType: Envelope['bodyType'], body: Uint8Array | null, compressed = false) =>
  messageWith({ region: 'eu' }, { bodyType, body, compressed });
const xml = (text: string) => withBody('utf8', Buffer.from(text));
const selects = (selector: string, message: Message) => compileSelector(selector)?.matches(message, 0);

/** True, false, or null where neither it nor its negation selects. */
function truthOf(expression: string, message: Message) {
  if (selects(xpath(expression), message)) return true;
  return selects(`NOT ${xpath(expression)}`, message) ? false : null;
}

const ORDER = xml(`<order id="7" xml:lang="en-GB"><item n="1" p="2.5">a</item><item n="2" p="10"> b  c </item>
  <!-- note --><rush/><?pi data?><t>x<![CDATA[<y>]]>z<!-- note -->&#65;</t><e v=""/></order>`);
const NESTED = xml('<a><b><c>1</c></b><b><c>2</c><c>3</c></b></a>');
const NAMESPACED = xml('<o:order xmlns:o="urn:o" xmlns="urn:d" o:id="7"><item/><q xmlns=""><line/></q></o:order>');

// The verdicts are those of ActiveMQ 5.17.2.
for (const [message, expected, expressions] of [
  [
    ORDER,
    true,
    `/order/rush ; order ; . ; //item[@p > '3'] ; /order/@id = 7 ; sum(//@p) = 12.5 ; //item[last()]/@n = 2 ; //e/@v = ''
    //processing-instruction('pi') = 'data' ; /order/t/text() = 'x<y>zA' ; //item[normalize-space() = 'b c'] ; 'a' ; 1
    substring-after(//t, '>') = 'zA' ; translate('abc', 'ab', 'A') = 'Ac' ; //item[lang('en')] ; //@n/.. = 'a'
    //@n/following::rush ; //zz = false() ; /order/*[3][self::rush] ; -1 < 0 ; current()/order ; contains(//item, 'a')`,
  ],
  [ORDER, false, `/ORDER ; /rush ; //item[@p > 10] ; //comment() ; id('7') ; 0 ; '' ; //@n/following-sibling::* ; /..`],
  [
    NESTED,
    true,
    `(//c)[2] = 2 ; count(//c[1]) = 2 ; //c[. = 3]/preceding::c[1] = 2 ; //c[. = 3]/ancestor::*[2][name() = 'a']
    count(//c/..) = 2 ; count(//c | //b | //c) = 5 ; string((//c | //b)[3]) = '23' ; //c = //b ; //c > //b
    //c[. = 1]/following::c[2] = 3 ; //c[. = 3]/preceding-sibling::*[1] = 2 ; //c[/a]`,
  ],
  [
    NAMESPACED,
    true,
    `/*[local-name() = 'order'] ; /*[namespace-uri() = 'urn:o'] ; name(/*) = 'o:order' ; count(/*/@*) = 1 ; //line
    /*/namespace::*[. = 'urn:d'] ; count(/*/namespace::*) = 3 ; /*/namespace::o`,
  ],
  [NAMESPACED, false, '/order ; /o:order ; //item'],
] as const) {
  for (const expression of expressions.split(/ ; |\n\s*/)) {
    void test(`XPATH ${expression} is ${expected}`, () => assert.equal(truthOf(expression, message), expected));
  }
}

void test('a mistaken expression is accepted, and selects nothing even under NOT', () => {
  for (const expression of ['', '///', '/order[', 'nosuch()', '$v', 'count(1)', '1 | 2', "'a'/b", 'contains()']) {
    assert.equal(truthOf(expression, ORDER), null, expression);
  }
  assert.equal(selects("XPATH '///' OR region = 'eu'", ORDER), true);
  assert.equal(selects("XQUERY '/order'", ORDER), false);
});

void test('text and bytes are read in every form that they come in', () => {
  const text = '<a>é😀</a>';
  const utf8 = Buffer.from(text);
  const length = Buffer.alloc(4);
  length.writeInt32BE(utf8.length);
  for (const message of [
    xml(`\ufeff${text}`),
    xml(`<?xml version="1.0" encoding="ISO-8859-1"?>${text}`),
    withBody('text', utf8ToJavaText(utf8)),
    withBody('text', deflateSync(utf8ToJavaText(utf8)), true),
    withBody('bytes', utf8),
    withBody('bytes', Buffer.concat([length, deflateSync(utf8)]), true),
    withBody('bytes', Buffer.from(`\ufeff${text}`, 'utf16le')),
    withBody('bytes', Buffer.from('<?xml version="1.0" encoding="ISO-8859-1"?><a>é&#x1F600;</a>', 'latin1')),
  ]) {
    assert.equal(truthOf("/a = 'é😀'", message), true);
  }
});

void test('a body that is no XML, or has a DOCTYPE, makes it false', () => {
  for (const message of [
    ...['', 'plain', '<a>', '<a/><a/>', '<a>&nbsp;</a>', '<x:a/>', '<!DOCTYPE a><a/>'].map(xml),
    xml('<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>'),
    xml('<!DOCTYPE a [<!ENTITY e SYSTEM "entity.txt">]><a>&e;</a>'),
    xml(`<a xmlns:p="${'u'.repeat(1001)}"/>`),
    withBody('text', Buffer.of(1)),
    withBody('text', null),
    withBody('map', Buffer.from('<a/>')),
  ]) {
    assert.equal(truthOf('true()', message), false);
  }
});

const items = (count: number) =>
  xml(`<list>${Array.from({ length: count }, (_, id) => `<item id="${id}">some text</item>`).join('')}</list>`);

void test('large bodies and repeated steps stay within the budget', () => {
  assert.equal(truthOf('//item[@id = 4999]', items(5000)), true);
  assert.equal(truthOf(`/list${'/item/..'.repeat(20)}`, items(1000)), true);
  assert.equal(truthOf('//a', xml('<a>'.repeat(256) + '</a>'.repeat(256))), true);
});

void test('a message that takes too much work is not selected, and the work is reported', () => {
  const many = items(5000);
  const digits = xml(`<a><long>${'1'.repeat(500_000)}</long>${'<b>1</b>'.repeat(5000)}</a>`);
  for (const [expression, message] of [
    ['//*[//*[//*[//*]]]', many],
    ['//item/preceding::item', many],
    ['//item/following::item', many],
    ['//item/@id = //item', many],
    ['//item[string(/) = 1]', many],
    ['//b > string(//long)', digits],
    ["contains(//long, concat(substring(//long, 250000), '2'))", digits],
    ['/a', xml('<a>'.repeat(257) + '</a>'.repeat(257))],
    ['/a', xml(`<a>${'<b/>'.repeat(100_000)}</a>`)],
    ['/a', xml(`<a>${' '.repeat(1024 * 1024)}</a>`)],
    ['/a', xml(`<a ${Array.from({ length: 30_000 }, (_, n) => `a${n}=''`).join(' ')}/>`)],
    ['/a', withBody('text', deflateSync(utf8ToJavaText(Buffer.from(`<a>${' '.repeat(5_000_000)}</a>`))), true)],
  ] as const) {
    assert.equal(selects(`${xpath(expression)} OR TRUE`, message), false, expression);
  }
  const selector = compileSelector(xpath('//item'));
  const costs = [items(1), many, many].map((message) => selector?.matches(message, 0) && selector.cost);
  assert.ok(Number(costs[1]) > 1000 * Number(costs[0]));
  assert.equal(costs[2], costs[1], 'a body that has just been read costs the same');
});

void test('an expression that is too long or too deep is refused', () => {
  assert.throws(() => compileSelector(`a OR ${xpath('/a'.repeat(50_001))}`), /position 6: .* 100000 characters/);
  assert.throws(() => compileSelector(xpath('a['.repeat(10_000) + '1' + ']'.repeat(10_000))), /512 levels/);
  assert.equal(truthOf(`//item[${'@n = 0 or '.repeat(400)}@n = 2]`, ORDER), true);
});

void test('no expression makes a selector throw', () => {
  const words =
    `/ // * .. . @ a b c [ ] ( ) | = < + - , 1 'x' $v namespace:: ancestor:: preceding:: node() text() count(
    id( name( lang( sum( translate( contains( last() or div`.split(/\s+/);
  const expressions = fc.array(fc.constantFrom(...words), { maxLength: 8 }).map((parts) => parts.join(''));
  const survives = fc.property(expressions, (text) => typeof selects(xpath(text), NESTED) === 'boolean');
  fc.assert(survives, { seed: 1, numRuns: 2000 });
});
