import { parseUrl } from '../../client/options/url.js';
import { ByteWriter } from '../../model/codec/byte-writer.js';
import { invariant } from '../../model/errors.js';
import { Message } from '../../model/message/message.js';
import { FrameDecoder } from '../../protocols/openwire/codec/frame-decoder.js';
import { FrameEncoder } from '../../protocols/openwire/codec/frame-encoder.js';
import { wireFormatInfoOf } from '../../protocols/openwire/codec/negotiation.js';
import { outgoingMessageOf } from '../../protocols/openwire/outgoing-message.js';
import { DestinationNames } from '../../protocols/stomp/destination-names.js';
import { FrameDecoder as StompDecoder } from '../../protocols/stomp/frame-decoder.js';
import { MessageFrameWriter } from '../../protocols/stomp/message-frame-writer.js';
import { MB, type Benchmark } from '../support/benchmark.js';
import { frameOf } from '../support/stomp-client.js';
import { SAMPLE } from './sample.js';
import { BATCH, repeated, timeEach, type Batch } from './timing.js';

const BODY_BYTES = SAMPLE.body.length;

export const codecs: Benchmark = {
  name: 'codecs',
  about: 'the OpenWire, STOMP and envelope codecs alone, on a 256-byte message',
  run(trial) {
    const { packed } = Message.of(SAMPLE);
    return timeEach(trial, 'codecs', {
      ...openWire('OpenWire', ''),
      ...openWire('loose OpenWire, no cache', 'wireFormat.tightEncodingEnabled=false&wireFormat.cacheEnabled=false'),
      ...stomp(),
      'envelope: pack': repeated(() => Message.of(SAMPLE).packed.length === packed.length),
      'envelope: unpack': repeated(() => Message.fromPacked(packed).envelope.sequence === SAMPLE.sequence),
    });
  },
};

function openWire(label: string, options: string): Record<string, Batch> {
  const settings = parseUrl(`vm://codecs?${options}`).addresses[0]?.offer;
  invariant(settings, 'a URL has an address');
  const message = outgoingMessageOf(SAMPLE, {
    number: 1,
    redeliveries: 0,
    startsGroup: false,
    now: SAMPLE.timestamp,
    version: settings.version,
  });
  const [encoder, decoder, out] = [new FrameEncoder(), new FrameDecoder(MB), new ByteWriter()];
  encoder.encode(wireFormatInfoOf(settings, { name: 'codecs', version: '1' }), out);
  encoder.configure(settings);
  // The first message fills the caches.
  encoder.encode(message, out);
  decoder.push(out.take());
  decoder.next();
  decoder.configure(settings);
  decoder.next();

  const encode = writing(out, () => encoder.encode(message, out));
  for (let count = 0; count < BATCH; count++) encoder.encode(message, out);
  const frames = out.take();
  const decode = repeated(() => decoder.next()?.kind === message.kind);
  return { [`${label}: encode`]: encode, [`${label}: decode`]: fed(decoder, frames, decode) };
}

function stomp(): Record<string, Batch> {
  const out = new ByteWriter();
  const names = new DestinationNames('codecs', () => {});
  const writer = new MessageFrameWriter({
    version: '1.2',
    names,
    maxInflatedBytes: MB,
    subscriptionId: '0',
    ackPrefix: null,
    transformation: null,
  });
  const message = Message.of(SAMPLE);
  const headers = { destination: '/queue/shop.orders', persistent: 'true', 'content-length': BODY_BYTES };
  const frames = Buffer.from(frameOf('SEND', headers, SAMPLE.body.toString()).repeat(BATCH));
  const decoder = new StompDecoder({ frameBytes: MB, bodyBytes: MB });
  return {
    'STOMP: encode': writing(out, () => writer.write(out, message, 1, 0)),
    'STOMP: decode': fed(
      decoder,
      frames,
      repeated(() => decoder.next()?.body.length === BODY_BYTES),
    ),
  };
}

/** The output is drained after each batch, as a socket would drain it. */
function writing(out: ByteWriter, write: () => void): Batch {
  const batch = repeated(() => {
    const before = out.length;
    write();
    return out.length - before > BODY_BYTES;
  });
  return () => {
    const right = batch();
    out.take();
    return right;
  };
}

function fed(decoder: Pick<FrameDecoder, 'push'>, frames: Buffer, batch: Batch): Batch {
  return () => {
    decoder.push(frames);
    return batch();
  };
}
