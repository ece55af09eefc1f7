import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { MalformedError } from '../../../model/errors.js';
import {
  decodePrimitiveMap,
  encodePrimitiveMap,
  MAX_PRIMITIVE_DEPTH,
  MAX_PRIMITIVE_VALUES,
  type Primitive,
} from '../../../model/message/primitives.js';

const SEEDED = { seed: 1, numRuns: 300 };

const hex = (text: string) => Buffer.from(text.replaceAll(' ', ''), 'hex');
const mapOf = (value: Primitive) => new Map([['k', value]]);
const refusal = (message: RegExp) => ({ constructor: MalformedError, message });

const texts = fc.string({ unit: 'binary' });
const signed = (bits: number) => fc.integer({ min: -(2 ** (bits - 1)), max: 2 ** (bits - 1) - 1 });
const typed = <Type extends string, Value>(type: Type, values: fc.Arbitrary<Value>) =>
  values.map((value) => ({ type, value }));

const { map: maps } = fc.letrec<{ map: Map<string, Primitive>; value: Primitive }>((tie) => ({
  map: fc.array(fc.tuple(texts, tie('value')), { maxLength: 5 }).map((entries) => new Map(entries)),
  value: fc.oneof(
    { maxDepth: 3 },
    typed('string', texts),
    typed('null', fc.constant(null)),
    typed('boolean', fc.boolean()),
    typed('byte', signed(8)),
    typed('short', signed(16)),
    typed('int', signed(32)),
    typed('long', fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n })),
    typed('float', fc.float()),
    typed('double', fc.double()),
    typed(
      'char',
      fc.nat(0xffff).map((unit) => String.fromCharCode(unit)),
    ),
    typed(
      'bytes',
      fc.uint8Array().map((bytes) => Buffer.from(bytes)),
    ),
    typed('map', tie('map')),
    typed('list', fc.array(tie('value'), { maxLength: 5 })),
  ),
}));

await test('any map comes back with its types', () => {
  fc.assert(
    fc.property(maps, (map) => {
      assert.deepEqual(decodePrimitiveMap(new Uint8Array(encodePrimitiveMap(map))), map);
    }),
    SEEDED,
  );
});

await test('a damaged map is read or refused, and a cut one is refused', () => {
  fc.assert(
    fc.property(maps, fc.nat(), fc.nat(255), (map, place, byte) => {
      const bytes = encodePrimitiveMap(map);
      assert.throws(() => decodePrimitiveMap(bytes.subarray(0, place % bytes.length)), MalformedError);
      bytes[place % bytes.length] = byte;
      try {
        decodePrimitiveMap(bytes);
      } catch (error) {
        assert.ok(error instanceof MalformedError);
      }
    }),
    SEEDED,
  );
});

await test('a string gets a 32-bit count from 8191 characters up', () => {
  for (const [length, tag] of [
    [8190, 9],
    [8191, 13],
    [100_000, 13],
  ] as const) {
    const map = mapOf({ type: 'string', value: '世'.repeat(length) });
    const bytes = encodePrimitiveMap(map);
    assert.equal(bytes[7], tag);
    assert.deepEqual(decodePrimitiveMap(bytes), map);
  }
});

await test('a count of -1 is null, also within a map', () => {
  assert.equal(decodePrimitiveMap(hex('ffffffff')), null);
  assert.deepEqual(decodePrimitiveMap(hex('00000001 0001 6b 0b ffffffff')), mapOf({ type: 'null', value: null }));
});

await test('__proto__ is a key like any other', () => {
  const map = new Map<string, Primitive>([['__proto__', { type: 'int', value: 1 }]]);
  assert.deepEqual(decodePrimitiveMap(encodePrimitiveMap(map)), map);
});

await test('false lengths and unknown tags are refused with their place', () => {
  const decode = (value: string) => () => decodePrimitiveMap(hex(`00000001 0001 6b ${value}`));
  assert.throws(decode('0a 7fffffff'), refusal(/needs 2147483647 bytes where 0 are left, at its byte 12/));
  assert.throws(decode('0d fffffffe'), refusal(/needs -2 bytes/));
  assert.throws(decode('0c ffffffff'), refusal(/declares -1 values/));
  assert.throws(decode('0e'), refusal(/unknown type 14/));
});

await test('nesting is limited alike in both directions', () => {
  const lists = (depth: number): Primitive => ({ type: 'list', value: depth === 1 ? [] : [lists(depth - 1)] });
  const deepest = mapOf(lists(MAX_PRIMITIVE_DEPTH - 1));
  assert.deepEqual(decodePrimitiveMap(encodePrimitiveMap(deepest)), deepest);
  assert.throws(() => encodePrimitiveMap(mapOf(lists(MAX_PRIMITIVE_DEPTH))), refusal(/nested/));
  const tooDeep = hex(`00000001 0001 6b ${'0c 00000001'.repeat(MAX_PRIMITIVE_DEPTH)} 00`);
  assert.throws(() => decodePrimitiveMap(tooDeep), refusal(/nested/));
});

await test('the number of values is limited', () => {
  const nulls = (count: number) =>
    encodePrimitiveMap(mapOf({ type: 'list', value: Array<Primitive>(count).fill({ type: 'null', value: null }) }));
  assert.equal(decodePrimitiveMap(nulls(MAX_PRIMITIVE_VALUES - 1))?.size, 1);
  assert.throws(() => decodePrimitiveMap(nulls(MAX_PRIMITIVE_VALUES)), refusal(/more than \d+ values/));
});

await test('a key that does not fit its count is refused', () => {
  const map = new Map<string, Primitive>([['é'.repeat(32_768), { type: 'null', value: null }]]);
  assert.throws(() => encodePrimitiveMap(map), refusal(/longer than 65535 bytes/));
});

void test('a name that could not be written again is not read', () => {
  const withNuls = (count: number) => hex(`00000001 ${count.toString(16)} ${'00'.repeat(count)} 00`);
  assert.ok(encodePrimitiveMap(decodePrimitiveMap(withNuls(0x7fff)) ?? assert.fail()));
  assert.throws(() => decodePrimitiveMap(withNuls(0x8000)), refusal(/longer than 65535 bytes/));
});
