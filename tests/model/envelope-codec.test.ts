import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { packEnvelope, peekSize, unpackEnvelope } from '../../model/envelope-codec.js';
import { BODY_TYPES, NO_HEADERS, type Envelope } from '../../model/envelope.js';
import { pack, unpack } from '../../model/msgpack.js';

/** On both sides of each change in width. */
const EDGES = [0, 1, 31, 32, 127, 128, 255, 256, 65_535, 65_536];
const long = fc.constantFrom(
  ...EDGES,
  2 ** 31,
  2 ** 32 - 1,
  2 ** 32,
  -1,
  -200,
  Number.MAX_SAFE_INTEGER,
  2n ** 63n - 1n,
);
const name = fc.tuple(fc.constantFrom(...EDGES), fc.constantFrom('a', 'b', 'é', 'Ã©', '😀', '\0'));
const text = name.map(([length, unit]) => unit.repeat(length));
const bytes = fc.tuple(fc.constantFrom(...EDGES), fc.nat(255)).map(([size, fill]) => Buffer.alloc(size, fill));

const envelopes = fc.record<Envelope>(
  {
    destination: text.map((name) => `queue://${name}` as const),
    producerId: text,
    sequence: long,
    persistent: fc.boolean(),
    priority: fc.nat(9),
    timestamp: long,
    expiration: long,
    brokerInTime: fc.maxSafeNat(),
    properties: fc.oneof(fc.constant(null), bytes, fc.constant(['name', 'value'])),
    bodyType: fc.constantFrom(...BODY_TYPES),
    compressed: fc.boolean(),
    body: fc.option(bytes),
    headers: fc.option(text, { freq: 2 }).map((type) => (type === null ? NO_HEADERS : { ...NO_HEADERS, type })),
  },
  { noNullPrototype: true },
);

test('an envelope is plain msgpack, which reads the same whether msgpackr or the broker packed it', () => {
  const property = fc.property(envelopes, fc.constantFrom(1024, 65_535, 65_536), (envelope, size) => {
    const packed = packEnvelope(envelope, size);
    assert.equal(peekSize(packed), size);
    assert.deepEqual(unpackEnvelope(packed), envelope);
    assert.deepEqual(unpackEnvelope(pack(unpack(packed))), envelope);
  });
  fc.assert(property, { seed: 5, numRuns: 500 });
});

test('packing an envelope leaves the earlier ones as they were', () => {
  const sample = fc.sample(envelopes, { seed: 6, numRuns: 200 });
  assert.deepEqual(sample.map((envelope) => packEnvelope(envelope, 2000)).map(unpackEnvelope), sample);
});

test('an envelope that is cut short is not read', () => {
  const [envelope] = fc.sample(envelopes, { seed: 7, numRuns: 1 });
  assert.ok(envelope);
  const plain = { destination: 'queue://a', producerId: 'p', sequence: 1, timestamp: 2 ** 40, expiration: 0 } as const;
  const packed = packEnvelope(
    { ...envelope, ...plain, properties: null, body: Buffer.alloc(9), headers: NO_HEADERS },
    2000,
  );
  for (let length = 1; length < packed.length; length++)
    assert.throws(() => unpackEnvelope(packed.subarray(0, length)));
});
