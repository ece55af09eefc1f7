import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ByteWriter } from '../../model/codec/byte-writer.js';
import { MAX_CACHE_BYTES, MAX_STRING_BYTES } from '../../protocols/openwire/codec/limits.js';
import {
  decodeAll,
  decoderFor,
  encodeAll,
  encoderFor,
  hex,
  JAVA_DEFAULTS,
  make,
  refusal,
} from './openwire-codec-support.js';

const LOOSE = { ...JAVA_DEFAULTS, tight: false, sizePrefix: false };

const producerTo = (name: string) => make('ProducerInfo', { destination: make('Queue', { name }) });
/** A SessionInfo, whose one field is cached. */
const sessionInfo = (field: string) => hex(`04 00000000 00 ${field}`);

await test('a value is sent once, and keeps its identity at the other end', () => {
  const command = producerTo('orders');
  const bytes = encodeAll(encoderFor(JAVA_DEFAULTS), [command, command]);
  assert.equal(bytes.indexOf('orders'), bytes.lastIndexOf('orders'));
  const [first, second] = decodeAll(decoderFor(JAVA_DEFAULTS), [bytes]);
  assert.ok(first?.kind === 'ProducerInfo' && second?.kind === 'ProducerInfo');
  assert.deepEqual(first, command);
  assert.equal(first.destination, second.destination);
});

await test('slots wrap around, also between a value and one within it', () => {
  const connectionIds = ['a', 'b', 'c'].map((value) => make('ConnectionId', { value }));
  const ids = connectionIds.map((connectionId) => make('LocalTransactionId', { value: 1, connectionId }));
  const round = ids.flatMap((transactionId) => [
    make('TransactionInfo', { transactionId }),
    make('TransactionInfo', { transactionId, connectionId: transactionId.connectionId }),
    make('TransactionInfo', { transactionId }),
  ]);
  const commands = [...round, ...round.toReversed(), ...round];
  for (let cacheSize = 1; cacheSize <= 7; cacheSize++) {
    const encoding = { ...JAVA_DEFAULTS, cacheSize };
    assert.deepEqual(decodeAll(decoderFor(encoding), [encodeAll(encoderFor(encoding), commands)]), commands);
  }
});

await test('a cache larger than a slot number can count wraps around too', () => {
  const encoding = { ...JAVA_DEFAULTS, cacheSize: 100_000 };
  const blank = make('ProducerInfo');
  const commands = Array.from({ length: 33_000 }, (_, index) => ({
    ...blank,
    destination: { kind: 'Queue', name: String(index) } as const,
  }));
  const again = [...commands.slice(-2), ...commands.slice(0, 2)];
  const bytes = encodeAll(encoderFor(encoding), [...commands, ...again]);
  assert.deepEqual(decodeAll(decoderFor(encoding), [bytes]).slice(-again.length), again);
});

await test('a command that cannot be encoded leaves no trace in the output or the cache', () => {
  const encoder = encoderFor(JAVA_DEFAULTS);
  const out = new ByteWriter();
  const before = producerTo('before');
  const after = producerTo('after');
  const tooLong = make('TextMessage', { destination: after.destination, type: 'x'.repeat(MAX_STRING_BYTES + 1) });
  encoder.encode(before, out);
  assert.throws(() => encoder.encode(tooLong, out), refusal(/longer than 32766 bytes, in this TextMessage/));
  encoder.encode(after, out);
  encoder.encode(before, out);
  assert.deepEqual(decodeAll(decoderFor(JAVA_DEFAULTS), [out.take()]), [before, after, before]);
});

await test('null replaces what a slot held, and a slot that was never filled holds null', () => {
  const frames = ['01 0005 01 79 01 0001 63 0000000000000001', '01 0005 00', '00 0005', '00 0006'].map(sessionInfo);
  const ids = [make('SessionId', { connectionId: 'c', value: 1 }), null, null, null];
  assert.deepEqual(
    decodeAll(decoderFor(LOOSE), frames),
    ids.map((sessionId) => make('SessionInfo', { sessionId })),
  );
});

await test('a slot outside the cache is refused', () => {
  for (const field of ['00 0400', '00 ffff', '01 0400 00', '01 fffe 00']) {
    assert.throws(() => decodeAll(decoderFor(LOOSE), [sessionInfo(field)]), refusal(/1024 slots, and no slot/));
  }
});

await test('a cached value of the wrong type is refused', () => {
  const frames = [encodeAll(encoderFor(LOOSE), [producerTo('orders')]), sessionInfo('00 0000')];
  assert.throws(() => decodeAll(decoderFor(LOOSE), frames), refusal(/Expected a SessionId but found the type Queue/));
});

await test('cached bytes are copies, and a body is a view', () => {
  const transactionId = make('XATransactionId', { globalTransactionId: hex('0102'), branchQualifier: hex('03') });
  const bytes = encodeAll(encoderFor(JAVA_DEFAULTS), [make('BytesMessage', { transactionId, content: hex('04') })]);
  const [message] = decodeAll(decoderFor(JAVA_DEFAULTS), [bytes]);
  assert.ok(message?.kind === 'BytesMessage' && message.transactionId?.kind === 'XATransactionId');
  assert.equal(message.content?.buffer, bytes.buffer);
  assert.equal(message.transactionId.globalTransactionId?.buffer.byteLength, 2);
  assert.equal(message.transactionId.branchQualifier?.buffer.byteLength, 1);
});

await test('what the cache holds is limited, but not what passes through it', () => {
  const name = 'x'.repeat(MAX_STRING_BYTES);
  const commands = Array.from({ length: Math.ceil(MAX_CACHE_BYTES / name.length) }, () => producerTo(name));
  const send = (cacheSize: number) => {
    const encoding = { ...JAVA_DEFAULTS, cacheSize };
    return decodeAll(decoderFor(encoding), [encodeAll(encoderFor(encoding), commands)]);
  };
  assert.throws(() => send(1024), refusal(/The cache holds more than/));
  assert.equal(send(100).length, commands.length);
});

await test('a value that another keeps alive counts after it has lost its own slot', () => {
  const short = (value: number) => value.toString(16).padStart(4, '0');
  const longId = Buffer.concat([hex('07 00000000 00  01 0000 01 78 01 ffff'), Buffer.alloc(0xffff, 'x')]);
  // Each TransactionInfo puts a new ConnectionId in slot 0, and in the next slot a transaction id that refers to it.
  const frames = Array.from({ length: MAX_CACHE_BYTES / 0x10000 }, (_, index) =>
    Buffer.concat([longId, hex(`01 ${short(index + 1)} 01 6f 0000000000000001 00 0000  00`)]),
  );
  assert.throws(() => decodeAll(decoderFor(LOOSE), frames), refusal(/The cache holds more than/));
});
