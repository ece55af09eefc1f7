import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import type { Mail } from '../../actors/system/mail.js';
import { BODY_TYPES, NO_HEADERS, type Envelope } from '../../model/envelope.js';
import { Message } from '../../model/message.js';
import { packBatch, unpackBatch } from '../../workers/mail-codec.js';

const text = fc.string({ unit: 'grapheme', maxLength: 8 });
const long = fc.constantFrom(0, -1, 2 ** 32, Number.MAX_SAFE_INTEGER, 2n ** 63n - 1n);
/** Some are larger than the block that msgpackr packs into. */
const bytes = fc
  .tuple(fc.constantFrom(0, 3, 9000, 70_000), fc.nat(255))
  .map(([size, fill]) => Buffer.alloc(size, fill));

const envelopes = fc.record<Envelope>(
  {
    destination: text.map((name) => `queue://${name}` as const),
    producerId: text,
    sequence: long,
    persistent: fc.boolean(),
    priority: fc.nat(9),
    timestamp: long,
    expiration: long,
    brokerInTime: fc.nat(),
    properties: fc.oneof(fc.constant(null), bytes, fc.constant(['__proto__', 'x'])),
    bodyType: fc.constantFrom(...BODY_TYPES),
    compressed: fc.boolean(),
    body: fc.option(bytes),
    headers: fc.option(text).map((groupId) => (groupId === null ? NO_HEADERS : { ...NO_HEADERS, groupId })),
  },
  { noNullPrototype: true },
);

const published = (contents: readonly Envelope[]): Mail => ({
  kind: 'published',
  topic: 1,
  messages: contents.map((envelope) => Message.of(envelope)),
});

function cross(letters: [number, Mail][]) {
  const batch = letters.map(([to, mail]) => ({ to, mail }));
  const arrived: [number, Mail][] = [];
  unpackBatch(Buffer.from(packBatch(batch)), (to, mail) => arrived.push([to, mail]));
  return arrived;
}

function contentsOf(letters: [number, Mail][]) {
  return letters.map(([to, mail]) => {
    assert.ok(mail.kind === 'published');
    return [
      to,
      mail.messages.map(({ envelope, size, persistent, priority }) => [envelope, size, persistent, priority]),
    ];
  });
}

test('messages cross in order and unchanged, as often as they are passed on', () => {
  const letters = fc.array(fc.tuple(fc.maxSafeNat(), fc.array(envelopes, { maxLength: 3 }).map(published)), {
    maxLength: 3,
  });
  const property = fc.property(letters, (sent) => {
    const once = cross(sent);
    const again = cross(sent);
    for (const arrived of [once, again, cross(once)]) assert.deepEqual(contentsOf(arrived), contentsOf(sent));
  });
  fc.assert(property, { seed: 2, numRuns: 100 });
});

test('mail without messages crosses as it is', () => {
  const mail: Mail[] = [
    { kind: 'settle', consumer: 2 ** 40, tags: [1, 2 ** 33], credit: { lastTag: 1, bytes: 2 ** 52 } },
    // Numbers from 64 to 127 share their bytes with the codes of shapes.
    { kind: 'settle', consumer: 64, tags: [65, 127], credit: null },
    {
      kind: 'reply',
      token: 3,
      failure: null,
      value: [{ first: 64, resent: [] }, { resent: [], first: 1 }, { first: 2 }],
    },
    { kind: 'reply', token: 1, failure: { code: 'gone', reason: 'é😀\0' } },
    { kind: 'reply', token: 2, failure: null, value: { positions: [1], messages: [Buffer.from('packed')] } },
  ];
  const letters = mail.map((piece, index): [number, Mail] => [index, piece]);
  assert.deepEqual(cross(letters), letters);
});
