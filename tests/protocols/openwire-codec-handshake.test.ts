import assert from 'node:assert/strict';
import { test } from 'node:test';
import { decodePrimitiveMap, encodePrimitiveMap, type Primitive } from '../../model/message/primitives.js';
import { FrameDecoder } from '../../protocols/openwire/codec/frame-decoder.js';
import { FrameEncoder } from '../../protocols/openwire/codec/frame-encoder.js';
import { negotiate, wireFormatInfoOf } from '../../protocols/openwire/codec/negotiation.js';
import type { WireSettings } from '../../protocols/openwire/codec/wire-settings.js';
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

const offerOf = (changes: Partial<WireSettings> = {}) =>
  wireFormatInfoOf({ ...JAVA_DEFAULTS, ...changes }, { name: 'Millrace', version: '1.2.3' });
const offerWith = (name: string, value: Primitive) => ({
  ...offerOf(),
  properties: encodePrimitiveMap(new Map([[name, value]])),
});

await test('either side can turn an option off or lower a number', () => {
  const changes: Partial<WireSettings>[] = [
    { version: 5 },
    { tight: false },
    { cache: false },
    { cacheSize: 200 },
    { stackTraces: false },
    { tcpNoDelay: false },
    { maxInactivityDuration: 0 },
    { maxInactivityInitialDelay: 5 },
    { maxFrameSize: 4096 },
  ];
  for (const change of changes) {
    const lowered = { ...JAVA_DEFAULTS, ...change };
    assert.deepEqual(negotiate(JAVA_DEFAULTS, offerOf(change)), lowered);
    assert.deepEqual(negotiate(lowered, offerOf()), lowered);
  }
});

await test('the size prefix goes only if both sides say so', () => {
  const without = { ...JAVA_DEFAULTS, sizePrefix: false };
  assert.equal(negotiate(without, offerOf()).sizePrefix, true);
  assert.equal(negotiate(JAVA_DEFAULTS, offerOf(without)).sizePrefix, true);
  assert.equal(negotiate(without, offerOf(without)).sizePrefix, false);
});

await test('missing properties count as false or 0', () => {
  assert.deepEqual(
    negotiate({ ...JAVA_DEFAULTS, maxFrameSize: 4096 }, { ...offerOf(), version: 99, properties: null }),
    {
      version: 12,
      tight: false,
      cache: false,
      cacheSize: 16_383,
      stackTraces: false,
      sizePrefix: true,
      tcpNoDelay: false,
      maxInactivityDuration: 0,
      maxInactivityInitialDelay: 0,
      maxFrameSize: 4096,
    },
  );
});

await test('an offer names its provider, and can leave the frame size unlimited', () => {
  const properties = decodePrimitiveMap(offerOf({ maxFrameSize: Infinity }).properties ?? hex(''));
  assert.equal(properties?.get('ProviderName')?.value, 'Millrace');
  assert.equal(properties.get('ProviderVersion')?.value, '1.2.3');
  assert.equal(properties.get('MaxFrameSize')?.value, BigInt(Number.MAX_SAFE_INTEGER));
});

await test('a faulty offer is refused', () => {
  for (const [offer, reason] of [
    [{ ...offerOf(), magic: Buffer.from('Passive!') }, /the magic "Passive!"/],
    [{ ...offerOf(), version: 0 }, /the version 0/],
    [{ ...offerOf(), properties: hex('00') }, /primitive map/],
    [offerOf({ cacheSize: -1 }), /CacheSize of -1/],
    [offerWith('MaxFrameSize', { type: 'int', value: 1 }), /MaxFrameSize has the type int, not long/],
    [offerWith('CacheEnabled', { type: 'string', value: 'true' }), /CacheEnabled has the type string/],
  ] as const) {
    assert.throws(() => negotiate(JAVA_DEFAULTS, offer), refusal(reason));
  }
});

await test('an offer is loose and has a size, whatever has been agreed', () => {
  const configured = encoderFor({ ...JAVA_DEFAULTS, sizePrefix: false });
  assert.deepEqual(encodeAll(configured, [offerOf()]), encodeAll(new FrameEncoder(), [offerOf()]));
});

await test('what follows the offer waits for the settings', () => {
  const agreed = { ...JAVA_DEFAULTS, sizePrefix: false };
  const keepAlive = make('KeepAliveInfo', { commandId: 7 });
  const decoder = new FrameDecoder(1024);
  assert.deepEqual(decodeAll(decoder, [encodeAll(encoderFor(agreed), [offerOf(), keepAlive])]), [offerOf()]);
  decoder.configure(agreed);
  assert.deepEqual(decoder.next(), keepAlive);
});

await test('the first frame must be an offer, and no later one may be', () => {
  const first = encodeAll(new FrameEncoder(), [make('KeepAliveInfo')]);
  assert.throws(() => decodeAll(new FrameDecoder(1024), [first]), refusal(/first frame must be a WireFormatInfo/));
  const later = encodeAll(new FrameEncoder(), [offerOf()]);
  assert.throws(() => decodeAll(decoderFor(JAVA_DEFAULTS), [later]), refusal(/second WireFormatInfo/));
});

await test('other protocols are named', () => {
  for (const [opening, reason] of [
    ['CONNECT\naccept-version:1.2\n\n\0', /speak STOMP/],
    ['GET / HTTP/1.1\r\n', /speak HTTP/],
    ['\x16\x03\x01\x02\x00', /speak TLS/],
    ['AMQP\0\x01\0\0', /speak AMQP/],
    ['\x10\x0c\0\x04MQTT', /speak MQTT/],
    ['hello', /does not speak OpenWire: it began with "hell"/],
    ['\0\x10\0\0', /does not speak OpenWire/],
  ] as const) {
    const chunks = chunksOf(Buffer.from(opening, 'latin1'), 1);
    assert.throws(() => decodeAll(new FrameDecoder(Infinity), chunks), refusal(reason));
  }
});
