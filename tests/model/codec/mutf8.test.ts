import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { javaTextToUtf8, mutf8Length, readMutf8, utf8ToJavaText, writeMutf8 } from '../../../model/codec/mutf8.js';
import { MalformedError } from '../../../model/errors.js';

const SEEDED = { seed: 1, numRuns: 500 };
const codeUnits = fc.oneof(fc.integer({ min: 0, max: 0x90 }), fc.integer({ min: 0, max: 0xffff }));

const hex = (text: string) => Buffer.from(text.replaceAll(' ', ''), 'hex');
const read = (bytes: Buffer) => readMutf8(bytes, 0, bytes.length);

function write(text: string) {
  const bytes = Buffer.alloc(mutf8Length(text));
  assert.equal(writeMutf8(text, bytes, 0), bytes.length);
  return bytes;
}

await test('characters take the bytes that Java gives them', () => {
  for (const [text, bytes] of Object.entries({
    '\0': 'c0 80',
    '\x01\x7f': '01 7f',
    '\x80\u07ff': 'c2 80 df bf',
    '\u0800\uffff': 'e0 a0 80 ef bf bf',
    '😀': 'ed a0 bd ed b8 80',
  })) {
    assert.deepEqual(write(text), hex(bytes));
    assert.equal(read(hex(bytes)), text);
  }
});

await test('any string comes back, lone surrogates included', () => {
  const strings = fc.array(codeUnits, { maxLength: 300, size: 'max' }).map((units) => String.fromCharCode(...units));
  fc.assert(
    fc.property(strings, (text) => {
      const framed = Buffer.concat([hex('ff'), write(text), hex('ff')]);
      assert.equal(readMutf8(framed, 1, framed.length - 1), text);
    }),
    SEEDED,
  );
});

await test('a plain NUL and overlong forms are read, as in Java', () => {
  assert.equal(read(hex('00 c1 81 e0 81 82')), '\0AB');
});

await test('invalid bytes are refused with their place', () => {
  for (const bytes of ['41 f0 9f 98 80', '41 80', '41 c3', '41 c3 41', '41 e4 b8']) {
    assert.throws(() => read(hex(bytes)), { constructor: MalformedError, message: /at its byte 1/ });
  }
  assert.throws(() => readMutf8(hex('c3 a9'), 0, 1), MalformedError);
});

await test('a text body converts both ways', () => {
  const texts = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.string({ unit: 'binary-ascii', size: 'large' }),
    fc.string({ unit: fc.constantFrom('a', 'é', '世') }),
  );
  fc.assert(
    fc.property(texts, (text) => {
      const content = utf8ToJavaText(new TextEncoder().encode(text));
      assert.equal(content.readInt32BE(0), content.length - 4);
      assert.deepEqual(content.subarray(4), write(text));
      assert.deepEqual(Buffer.from(javaTextToUtf8(new Uint8Array(content))), Buffer.from(text));
    }),
    SEEDED,
  );
});

await test('text that is the same in both forms is not copied', () => {
  const content = utf8ToJavaText(Buffer.from('grüße 世界'));
  const utf8 = javaTextToUtf8(content);
  assert.equal(utf8.buffer, content.buffer);
  assert.equal(utf8.byteOffset, content.byteOffset + 4);
});

await test('what the other form cannot hold becomes U+FFFD', () => {
  assert.deepEqual(utf8ToJavaText(hex('41 ff')), hex('00000004 41 ef bf bd'));
  assert.deepEqual(javaTextToUtf8(hex('00000003 ed a0 bd')), hex('ef bf bd'));
});

await test('a null text is empty, and a damaged one is refused', () => {
  assert.equal(javaTextToUtf8(hex('ffffffff')).length, 0);
  for (const content of ['', '0000', '00000002 41', '7fffffff', '00000004 f0 9f 98 80']) {
    assert.throws(() => javaTextToUtf8(hex(content)), MalformedError);
  }
});
