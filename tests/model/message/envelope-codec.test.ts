import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { pack, unpack } from '../../../model/codec/msgpack.js';
import { packEnvelope, peekSize, unpackEnvelope } from '../../../model/message/envelope-codec.js';
import { NO_HEADERS } from '../../../model/message/envelope.js';
import { envelopes } from './envelopes.js';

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
