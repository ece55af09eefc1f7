import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { MalformedError } from '../../model/errors.js';
import { decodePrimitiveMap, encodePrimitiveMap, type Primitive } from '../../model/message/primitives.js';
import { readMap } from '../../protocols/stomp/transformation/read-map.js';
import { readStringObject, writeStringObject } from '../../protocols/stomp/transformation/string-object.js';
import { writeMap } from '../../protocols/stomp/transformation/write-map.js';

const read = (xml: string) => decodePrimitiveMap(readMap(xml, 'xml'));
const write = (map: Map<string, Primitive>) => writeMap(encodePrimitiveMap(map), 'xml');
const mapWith = (value: string) => `<map><entry><string>k</string>${value}</entry></map>`;

test('values are written as XStream writes them', () => {
  const values: [Primitive, string][] = [
    [{ type: 'string', value: `<&>"'\r\n\té\0` }, '<string>&lt;&amp;&gt;&quot;&apos;&#xd;\n\té&#x0;</string>'],
    [{ type: 'string', value: '' }, '<string></string>'],
    [{ type: 'null', value: null }, '<null/>'],
    [{ type: 'bytes', value: Buffer.of(1, 2, 3) }, '<byte-array>AQID</byte-array>'],
    [{ type: 'double', value: 2 }, '<double>2.0</double>'],
    [{ type: 'list', value: [{ type: 'int', value: 1 }] }, '<list>\n      <int>1</int>\n    </list>'],
  ];
  for (const [value, xml] of values) {
    assert.equal(
      write(new Map([['k', value]])),
      `<map>\n  <entry>\n    <string>k</string>\n    ${xml}\n  </entry>\n</map>`,
    );
  }
  assert.equal(writeMap(null, 'xml'), '<map/>');
});

test('the variants that XStream reads are read too', () => {
  for (const [xml, value] of [
    ['<byte>255</byte>', -1],
    ['<int>0x10</int>', 16],
    ['<int>-010</int>', -8],
    ['<long>0</long>', 0n],
    ['<boolean>True</boolean>', true],
    ['<double>1E+21</double>', 1e21],
    ['<char/>', '\0'],
    ['<string/>', ''],
    ['<string> a<!-- note --><![CDATA[<]]></string>', ' a<'],
    ['<linked-hash-map>\n</linked-hash-map>', new Map()],
  ] as const) {
    assert.deepEqual(read(`\n<?xml version="1.0"?>\r\n${mapWith(xml)}`)?.get('k')?.value, value, xml);
  }
});

test('any map comes back from XML as it was', () => {
  const text = fc.string({ unit: fc.constantFrom(...Array.from('a <&]>"\'\r\n\t\x85é😀')) });
  const { map } = fc.letrec<{ map: Map<string, Primitive>; value: Primitive }>((tie) => ({
    map: fc.array(fc.tuple(text, tie('value')), { maxLength: 3 }).map((entries) => new Map(entries)),
    value: fc.oneof(
      { maxDepth: 3 },
      text.map((value): Primitive => ({ type: 'string', value })),
      fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }).map((value): Primitive => ({ type: 'long', value })),
      fc.double().map((value): Primitive => ({ type: 'double', value: value + 0 })),
      fc.array(tie('value'), { maxLength: 3 }).map((value): Primitive => ({ type: 'list', value })),
      tie('map').map((value): Primitive => ({ type: 'map', value })),
    ),
  }));
  fc.assert(
    fc.property(map, (sent) => assert.deepEqual(read(write(sent)), sent)),
    { seed: 61_615, numRuns: 200 },
  );
});

test('what is not a map is refused with its cause, and no entity is expanded', () => {
  for (const [xml, message] of [
    ['', /not well-formed/],
    ['<list/>', /"list", and not a "map"/],
    ['<map>text</map>', /text in place of its parts/],
    [mapWith(''), /not a name and one value/],
    [mapWith('<int><a/></int>'), /not text/],
    [mapWith('<file>x</file>'), /type "file"/],
    [`<!DOCTYPE map [<!ENTITY e "x">]>${mapWith('<string>&e;</string>')}`, /undefined entity/],
    ['<map>'.repeat(1000), /nested more than 129/],
    [`<map>${'<a/>'.repeat(750_001)}`, /more than 750001 elements/],
  ] as const) {
    assert.throws(() => read(xml), { constructor: MalformedError, message });
  }
});

test('a string object is serialized as Java does it, and no other bytes pass for one', () => {
  assert.equal(readStringObject('{"string":"é"}', 'json').toString('hex'), 'aced0005740002c3a9');
  assert.equal(writeStringObject(Buffer.from('aced0005740002c3a979', 'hex'), 'json'), '{"string":"é"}');
  const long = `<string>${'x'.repeat(65_536)}</string>`;
  assert.equal(writeStringObject(readStringObject(long, 'xml'), 'xml'), long);
  for (const hex of ['', 'aced000574', 'aced000574000261', 'aced00057372']) {
    assert.equal(writeStringObject(Buffer.from(hex, 'hex'), 'xml'), null);
  }
});
