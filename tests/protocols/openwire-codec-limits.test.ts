import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { ByteWriter } from '../../model/codec/byte-writer.js';
import type { Command, Throwable } from '../../protocols/openwire/codec/commands.js';
import {
  MAX_DEPTH,
  MAX_EXCEPTION_CHARACTERS,
  MAX_FRAME_ITEMS,
  MAX_SHORT,
  MAX_STRING_BYTES,
} from '../../protocols/openwire/codec/limits.js';
import {
  chunksOf,
  decodeAll,
  decoderFor,
  encodeAll,
  encoderFor,
  hex,
  JAVA_DEFAULTS,
  make,
  refusal,
} from './openwire-codec-support.js';

const TIGHT = { ...JAVA_DEFAULTS, cache: false };
const LOOSE = { ...TIGHT, tight: false };

const nulls = (count: number) => make('DataArrayResponse', { data: Array<null>(count).fill(null) });

for (const sizePrefix of [true, false]) {
  const mode = sizePrefix ? 'with a size prefix' : 'without a size prefix';
  const encoding = { ...JAVA_DEFAULTS, sizePrefix };
  const encode = (command: Command) => encodeAll(encoderFor(encoding), [command]);
  const roundTrip = (command: Command) => decodeAll(decoderFor(encoding), [encode(command)])[0];
  const decodeContent = (settings: typeof TIGHT, content: Buffer) => {
    const size = Buffer.alloc(4);
    size.writeInt32BE(content.length);
    return decodeAll(decoderFor({ ...settings, sizePrefix }, 1000), sizePrefix ? [size, content] : [content]);
  };

  await test(`${mode}, a frame may reach the limit, and one over it is refused before its body comes`, () => {
    const message = make('BytesMessage', { content: Buffer.alloc(5000) });
    const bytes = encode(message);
    const size = bytes.length - (sizePrefix ? 4 : 0);
    const decoder = decoderFor(encoding, 10);
    decoder.maxFrameBytes = size;
    assert.deepEqual(decodeAll(decoder, chunksOf(bytes, 100)), [message]);
    assert.throws(() => decodeAll(decoderFor(encoding, size - 1), [bytes]), refusal(/over the limit/));
    assert.throws(() => decodeAll(decoderFor(encoding, 4000), [bytes.subarray(0, 100)]), refusal(/limit of 4000/));
  });

  await test(`${mode}, a large frame arrives in chunks, and takes memory only as it does`, () => {
    const content = Buffer.alloc(32 * 1024 * 1024, 'millrace!');
    const bytes = encode(make('BytesMessage', { content }));
    const decoder = decoderFor(encoding);
    const before = process.memoryUsage().arrayBuffers;
    assert.deepEqual(decodeAll(decoder, [bytes.subarray(0, 100)]), []);
    assert.ok(process.memoryUsage().arrayBuffers - before < 1024 * 1024);
    const [message] = decodeAll(decoder, chunksOf(bytes.subarray(100), 64 * 1024));
    assert.ok(message?.kind === 'BytesMessage' && message.content && content.equals(message.content));
  });

  await test(`${mode}, a frame of very many fields arrives byte by byte`, () => {
    const data = Array.from({ length: 20_000 }, (_, index) => ({ kind: 'Queue', name: String(index) }) as const);
    const response = make('DataArrayResponse', { data });
    assert.deepEqual(decodeAll(decoderFor(encoding), chunksOf(encode(response), 1)), [response]);
  });

  await test(`${mode}, a used chunk is let go`, async () => {
    setFlagsFromString('--expose-gc');
    const collectGarbage = runInNewContext('gc');
    const decoder = decoderFor(encoding);
    const feed = () => {
      const message = make('BytesMessage', { destination: make('Queue', { name: 'a' }), content: hex('01') });
      const chunk = encodeAll(encoderFor(encoding), [message, message]).subarray(0, -1);
      assert.equal(decodeAll(decoder, [chunk]).length, 1);
      return new WeakRef(chunk.buffer);
    };
    const memory = feed();
    // A WeakRef holds its target until the current turn is over.
    await setImmediate();
    collectGarbage();
    assert.equal(memory.deref(), undefined);
    assert.equal(decoder.next(), undefined);
  });

  await test(`${mode}, nesting is limited`, () => {
    const messages = (depth: number): Command => make('Message', { dataStructure: depth ? messages(depth - 1) : null });
    const causes = (depth: number): Throwable | null =>
      depth ? { className: 'E', message: null, stack: [], cause: causes(depth - 1) } : null;
    const error = (depth: number) => make('ConnectionError', { exception: causes(depth) });
    for (const nested of [messages, error]) {
      assert.deepEqual(roundTrip(nested(MAX_DEPTH)), nested(MAX_DEPTH));
      assert.throws(() => roundTrip(nested(MAX_DEPTH + 1)), refusal(/nested more than/));
      assert.throws(() => roundTrip(nested(MAX_DEPTH * 10)), refusal(/nested more than/));
    }
  });

  await test(`${mode}, a small frame cannot expand without limit`, () => {
    assert.deepEqual(roundTrip(nulls(MAX_SHORT)), nulls(MAX_SHORT));
    const half = nulls(MAX_FRAME_ITEMS / 2);
    assert.throws(() => roundTrip(make('DataArrayResponse', { data: [half, half] })), refusal(/more than \d+ items/));
  });

  await test(`${mode}, each fault is named with its place`, () => {
    for (const [settings, content, reason] of [
      [LOOSE, '0d', /Version 12 has no type 13, at byte 1/],
      [{ ...LOOSE, version: 2 }, '13', /Version 2 has no type 19/],
      [LOOSE, '64 00', /Queue, which is not a command/],
      [
        LOOSE,
        '04 00000000 00 01 64 00',
        /Expected a SessionId but found the type Queue, at byte 8 of this SessionInfo/,
      ],
      [LOOSE, '04 00000000 00 01 00', /no type 0/],
      [LOOSE, '0e 00000000 00 01 0001 ff', /not valid modified UTF-8.*ControlCommand/],
      [LOOSE, '21 00000000 00 00000000 01 ffff', /A list declares -1 items/],
      [LOOSE, '20 00000000 00 00000000 01 3c 00000000 01 fffffffe', /A field declares -2 bytes/],
      [LOOSE, '20 00000000 00 00000000 01 3c 00000000 01 70000000', /needs 1879048192 bytes|over the limit/],
      [TIGHT, '0a 00 00000000', /too few flags/],
      [TIGHT, '0a 80 ffff', /bit block declares -1 bytes/],
    ] as const) {
      assert.throws(() => decodeContent(settings, hex(content)), refusal(reason));
    }
  });

  await test(`${mode}, the null command is null`, () => {
    assert.deepEqual(decodeContent(TIGHT, hex('00')), [null]);
  });

  await test(`${mode}, a message may come as a whole frame within another`, () => {
    const message = make('TextMessage', { persistent: true, type: 'inner' });
    const inner = encodeAll(encoderFor(TIGHT), [message]);
    const dispatch = Buffer.concat([hex('15 01 18 00000000 1c'), inner, hex('00000003')]);
    assert.deepEqual(decodeContent(TIGHT, dispatch), [make('MessageDispatch', { message, redeliveryCounter: 3 })]);
  });
}

await test('a size that is not positive, or that leaves bytes over, is refused for good', () => {
  assert.throws(() => decodeAll(decoderFor(LOOSE), [hex('00000000')]), refusal(/a size of 0 bytes/));
  assert.throws(() => decodeAll(decoderFor(LOOSE), [hex('ffffffff')]), refusal(/a size of -1 bytes/));
  const decoder = decoderFor(LOOSE);
  decoder.push(hex('00000008 0a 00000000 00 ffff  00000001 00'));
  assert.throws(() => decoder.next(), refusal(/2 bytes follow the last field/));
  assert.throws(() => decoder.next(), refusal(/2 bytes follow the last field/));
});

await test('what the wire cannot hold is not encoded', () => {
  const encoder = encoderFor({ ...JAVA_DEFAULTS, version: 2 });
  for (const [command, reason] of [
    [make('ControlCommand', { command: 'é'.repeat(MAX_STRING_BYTES / 2 + 1) }), /longer than/],
    [make('Response', { correlationId: 2 ** 31 }), /does not fit an int/],
    [make('Message', { priority: 128 }), /does not fit a byte/],
    [make('Message', { timestamp: 2n ** 63n }), /does not fit a long/],
    [make('Message', { timestamp: 2 ** 63 }), /does not fit a long/],
    [make('Message', { timestamp: 0.5 }), /does not fit a long/],
    [make('Message', { timestamp: NaN }), /does not fit a long/],
    [nulls(MAX_SHORT + 1), /A list of 32768 items/],
    [make('DataArrayResponse', { data: Array<Command>(9).fill(nulls(MAX_SHORT)) }), /bit block is longer/],
    [make('MessageDispatch', { message: make('BlobMessage') }), /Version 2 has no BlobMessage/],
  ] as const) {
    assert.throws(() => encodeAll(encoder, [command]), refusal(reason));
  }
  const longest = make('ControlCommand', { command: 'é'.repeat(MAX_STRING_BYTES / 2) });
  assert.deepEqual(decodeAll(decoderFor(JAVA_DEFAULTS), [encodeAll(encoder, [longest])]), [longest]);
});

await test('frames of one type with heads of any length follow each other, wherever the buffer ends', () => {
  const commands = [0, 5000, 1, 600, 600, 0].flatMap((count) => [
    nulls(count),
    make('Message', { type: 'x'.repeat(count) }),
  ]);
  const alone = Buffer.concat(commands.map((command) => encodeAll(encoderFor(TIGHT), [command])));
  assert.deepEqual(decodeAll(decoderFor(TIGHT), [alone]), commands);
  for (let room = 0; room < 700; room++) {
    const out = new ByteWriter();
    out.reserve(1);
    out.end = out.buffer.length - room;
    out.take();
    const encoder = encoderFor(TIGHT);
    for (const command of commands) encoder.encode(command, out);
    assert.ok(out.take().equals(alone), `with ${room} bytes of room`);
  }
});

await test('a frame that fails after the buffer has grown leaves its neighbours whole', () => {
  const good = make('TextMessage', { type: 'good' });
  const bad = make('BytesMessage', { content: Buffer.alloc(100_000, 1), redeliveryCounter: 2 ** 31 });
  const encoder = encoderFor(TIGHT);
  const out = new ByteWriter();
  encoder.encode(good, out);
  assert.throws(() => encoder.encode(bad, out), refusal(/does not fit an int/));
  encoder.encode(good, out);
  assert.deepEqual(decodeAll(decoderFor(TIGHT), [out.take()]), [good, good]);
});

await test('a small bigint is written as the number would be', () => {
  for (const timestamp of [0, 1, 65_536, 2 ** 32, -1]) {
    const encode = (value: number | bigint) => encodeAll(encoderFor(TIGHT), [make('Message', { timestamp: value })]);
    assert.deepEqual(encode(BigInt(timestamp)), encode(timestamp));
  }
});

await test("an exception's message is cut to fit", () => {
  const errorOf = (characters: number) =>
    make('ConnectionError', {
      exception: { className: 'E', message: '世'.repeat(characters), stack: [], cause: null },
    });
  const bytes = encodeAll(encoderFor(TIGHT), [errorOf(100_000)]);
  assert.deepEqual(decodeAll(decoderFor(TIGHT), [bytes]), [errorOf(MAX_EXCEPTION_CHARACTERS)]);
});
