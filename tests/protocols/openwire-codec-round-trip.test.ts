import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { MalformedError } from '../../model/errors.js';
import type { Encoding } from '../../protocols/openwire/codec/wire-settings.js';
import {
  chunksOf,
  commandsOf,
  commandTypesOf,
  decodeAll,
  decoderFor,
  encodeAll,
  encoderFor,
  JAVA_DEFAULTS,
} from './openwire-codec-support.js';

const SEED = 1;
const BOTH = [true, false];

/** A few commands in any encoding, with a cache that is often small enough to wrap around. */
const conversations = fc
  .record({
    version: fc.integer({ min: 1, max: 12 }),
    tight: fc.boolean(),
    cache: fc.boolean(),
    cacheSize: fc.constantFrom(1, 2, 3, 7, 1024),
    stackTraces: fc.boolean(),
    sizePrefix: fc.boolean(),
  })
  .chain((encoding: Encoding) =>
    fc
      .array(fc.constantFrom(...commandTypesOf(encoding.version)), { minLength: 1, maxLength: 6 })
      .chain((types) => commandsOf(encoding, types))
      .map((commands) => ({ encoding, commands, bytes: encodeAll(encoderFor(encoding), commands) })),
  );

for (let version = 1; version <= 12; version++) {
  await test(`every command of version ${version} comes back in every encoding`, () => {
    const encodings = BOTH.flatMap((tight) =>
      BOTH.flatMap((cache) => BOTH.map((sizePrefix) => ({ ...JAVA_DEFAULTS, version, tight, cache, sizePrefix }))),
    );
    for (const [index, encoding] of encodings.entries()) {
      fc.assert(
        fc.property(commandsOf(encoding, commandTypesOf(version)), (commands) => {
          assert.deepEqual(decodeAll(decoderFor(encoding), [encodeAll(encoderFor(encoding), commands)]), commands);
        }),
        { seed: SEED + version * encodings.length + index, numRuns: 3 },
      );
    }
  });
}

await test('chunks of any size give the same commands', () => {
  fc.assert(
    fc.property(conversations, fc.integer({ min: 2, max: 500 }), ({ encoding, commands, bytes }, size) => {
      assert.deepEqual(decodeAll(decoderFor(encoding), chunksOf(bytes, size)), commands);
      assert.deepEqual(decodeAll(decoderFor(encoding), chunksOf(bytes, 1)), commands);
    }),
    { seed: SEED, numRuns: 400 },
  );
});

await test('a split at any byte gives each command as soon as it is whole', () => {
  fc.assert(
    fc.property(conversations, ({ encoding, commands, bytes }) => {
      const ends = commands.map((_, index) => encodeAll(encoderFor(encoding), commands.slice(0, index + 1)).length);
      for (let split = 0; split <= bytes.length; split++) {
        const decoder = decoderFor(encoding);
        const whole = ends.filter((end) => end <= split).length;
        assert.deepEqual(decodeAll(decoder, [bytes.subarray(0, split)]), commands.slice(0, whole));
        assert.deepEqual(decodeAll(decoder, [bytes.subarray(split)]), commands.slice(whole));
      }
    }),
    { seed: SEED, numRuns: 12 },
  );
});

await test('damaged bytes give commands or a MalformedError, however they are split', () => {
  const damage = fc.array(fc.tuple(fc.nat(), fc.oneof(fc.nat(255), fc.constantFrom(0, 1, 0x7f, 0x80, 0xc0, 0xff))), {
    minLength: 1,
    maxLength: 4,
  });
  fc.assert(
    fc.property(conversations, damage, ({ encoding, bytes }, changes) => {
      const damaged = Buffer.from(bytes);
      for (const [place, byte] of changes) damaged[place % damaged.length] = byte;
      const outcome = (chunkSize: number) => {
        try {
          return decodeAll(decoderFor(encoding, 100_000), chunksOf(damaged, chunkSize));
        } catch (error) {
          if (error instanceof MalformedError) return error.message;
          throw error;
        }
      };
      assert.deepEqual(outcome(7), outcome(damaged.length));
    }),
    { seed: SEED, numRuns: 2000 },
  );
});

await test('a frame that ends before its last field is refused', () => {
  fc.assert(
    fc.property(conversations, fc.nat(), ({ encoding, commands }, place) => {
      const prefixed = { ...encoding, sizePrefix: true };
      const frame = encodeAll(encoderFor(prefixed), commands.slice(0, 1));
      // The cut bytes still follow in the chunk, where a reader that overran the frame would find them.
      frame.writeInt32BE(place % frame.readInt32BE(0), 0);
      const decoder = decoderFor(prefixed);
      decoder.push(frame);
      assert.throws(() => decoder.next(), MalformedError);
    }),
    { seed: SEED, numRuns: 500 },
  );
});
