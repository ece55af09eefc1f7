import { MIN_REFERENCE_BYTES, type ByteWriter } from '../../model/codec/byte-writer.js';
import type { Destination } from '../../model/destination/destination.js';
import { messageIdOf, NO_HEADERS, type Envelope, type Long } from '../../model/message/envelope.js';
import type { Message } from '../../model/message/message.js';
import { ConversionCache } from '../conversion-cache.js';
import type { DestinationNames } from './destination-names.js';
import { escapeValue } from './escapes.js';
import { FRAME_END, headerLine } from './frame-writer.js';
import type { StompVersion } from './frame.js';
import { outgoingBodyOf, type OutgoingBody } from './outgoing-body.js';
import { textOf } from './primitive-text.js';
import { transformationNameOf, type Notation, type Transformation } from './transformation/transformation.js';

/** A property must not pass for a header that the broker sets, even where the broker leaves that header out. */
const RESERVED_NAMES = new Set([
  'ack',
  'browser',
  'content-length',
  'destination',
  'expires',
  'JMSXUserID',
  'message-id',
  'persistent',
  'priority',
  'redelivered',
  'subscription',
  'timestamp',
]);

/** OpenWire bounds properties only by the frame, and escaping tens of megabytes of text aborts the process. */
export const MAX_SHOWN_PROPERTY_BYTES = 4 * 1024 * 1024;

const largeBodies = {
  default: new ConversionCache<OutgoingBody>(),
  json: new ConversionCache<OutgoingBody>(),
  xml: new ConversionCache<OutgoingBody>(),
};

export interface MessageFormat {
  readonly version: StompVersion;
  readonly names: DestinationNames;
  readonly maxInflatedBytes: number;
  readonly subscriptionId: string | undefined;
  readonly transformation: Transformation | null;
  /** The text before the dispatch number in the `ack` header, or null if frames have no such header. */
  readonly ackPrefix: string | null;
}

/** A frame's first lines, up to the last part of the message id, with the fields from which they were made. */
interface FramePrefix extends Pick<
  Envelope,
  'destination' | 'producerId' | 'persistent' | 'priority' | 'timestamp' | 'expiration'
> {
  readonly bytes: Buffer;
}

/** Writes one subscription's MESSAGE frames. Consecutive messages share most headers, so those lines are cached. */
export class MessageFrameWriter {
  private prefix: FramePrefix | null = null;
  private route: { readonly destination: Destination; readonly lines: string } | null = null;

  constructor(private readonly format: MessageFormat) {}

  write(out: ByteWriter, message: Message, dispatch: number, redeliveries: number): void {
    const { envelope } = message;
    const { ackPrefix, maxInflatedBytes, transformation } = this.format;
    const notation = transformation?.notation ?? null;
    const body =
      message.size < MIN_REFERENCE_BYTES && !envelope.compressed
        ? outgoingBodyOf(envelope, notation, maxInflatedBytes)
        : largeBodyOf(message, notation, maxInflatedBytes);
    if (envelope.headers.foreignId === null) {
      out.bytes(this.prefixFor(envelope));
      writeInteger(out, envelope.sequence);
    } else {
      out.utf8(this.linesBeforeId(envelope) + escapeValue(messageIdOf(envelope), this.format.version));
    }
    if (ackPrefix !== null) {
      writeAscii(out, ackPrefix);
      writeInteger(out, dispatch);
    }
    if (body.needsContentLength) {
      writeAscii(out, '\ncontent-length:');
      writeInteger(out, body.bytes.length);
    }
    const transformationHeader = this.transformationHeaderOf(envelope, body);
    const isPlain =
      redeliveries === 0 &&
      envelope.headers === NO_HEADERS &&
      envelope.properties === null &&
      body.extraHeader === null;
    if (isPlain && transformationHeader === null) writeAscii(out, '\n\n');
    else out.utf8(`\n${this.optionalHeaderLines(message, redeliveries, body, transformationHeader)}\n`);
    out.body(body.bytes);
    writeAscii(out, FRAME_END);
  }

  private prefixFor(envelope: Envelope): Buffer {
    const { destination, producerId, persistent, priority, timestamp, expiration } = envelope;
    const last = this.prefix;
    const isSame =
      last?.timestamp === timestamp &&
      last.expiration === expiration &&
      last.priority === priority &&
      last.persistent === persistent &&
      last.producerId === producerId &&
      last.destination === destination;
    if (isSame) return last.bytes;
    const bytes = Buffer.from(this.linesBeforeId(envelope) + escapeValue(`${producerId}:`, this.format.version));
    this.prefix = { destination, producerId, persistent, priority, timestamp, expiration, bytes };
    return bytes;
  }

  private linesBeforeId({ destination, persistent, priority, timestamp, expiration }: Envelope): string {
    if (this.route?.destination !== destination) {
      const { subscriptionId, names, version } = this.format;
      const subscription = subscriptionId === undefined ? '' : headerLine('subscription', subscriptionId, version);
      this.route = {
        destination,
        lines: `MESSAGE\n${subscription}${headerLine('destination', names.format(destination), version)}`,
      };
    }
    const mode = persistent ? 'persistent:true\n' : '';
    return `${this.route.lines}${mode}expires:${expiration}\npriority:${priority}\ntimestamp:${timestamp}\nmessage-id:`;
  }

  /** ActiveMQ echoes the subscription's `transformation` on all but bytes messages, even if the body is unchanged. */
  private transformationHeaderOf({ bodyType }: Envelope, { content }: OutgoingBody): string | null {
    const { transformation } = this.format;
    if (content !== undefined) return transformationNameOf(content, transformation);
    return transformation === null || bodyType === 'bytes' ? null : transformation.name;
  }

  private optionalHeaderLines(
    message: Message,
    redeliveries: number,
    { extraHeader }: OutgoingBody,
    transformationHeader: string | null,
  ): string {
    const { names, version } = this.format;
    const { correlationId, type, replyTo, originalDestination, userId } = message.envelope.headers;
    let lines = redeliveries > 0 ? 'redelivered:true\n' : '';
    const add = (name: string, value: string | null): void => {
      if (value !== null) lines += headerLine(name, value, version);
    };
    add('transformation', transformationHeader);
    if (extraHeader !== null) add(extraHeader.name, extraHeader.value);
    add('correlation-id', correlationId);
    add('type', type);
    add('reply-to', replyTo && names.format(replyTo));
    add('original-destination', originalDestination && names.format(originalDestination));
    add('JMSXUserID', userId);
    const { properties } = message.envelope;
    if (properties instanceof Uint8Array && properties.length > MAX_SHOWN_PROPERTY_BYTES) {
      add('transformation-error', `The properties are over the limit of ${MAX_SHOWN_PROPERTY_BYTES} bytes`);
      return lines;
    }
    for (const [name, value] of message.properties) {
      // Many clients trim names.
      const trimmed = name.trim();
      const isWritten =
        trimmed === extraHeader?.name || (transformationHeader !== null && trimmed === 'transformation');
      if (!RESERVED_NAMES.has(trimmed) && !isWritten) add(name, textOf(value));
    }
    return lines;
  }
}

function largeBodyOf(message: Message, notation: Notation | null, maxInflatedBytes: number): OutgoingBody {
  return largeBodies[notation ?? 'default'].get(message, maxInflatedBytes, () =>
    outgoingBodyOf(message.envelope, notation, maxInflatedBytes),
  );
}

// These few bytes cost less to write by hand than through a call into Node.

function writeAscii(out: ByteWriter, text: string): void {
  out.reserve(text.length);
  const { buffer, end } = out;
  for (let index = 0; index < text.length; index++) buffer[end + index] = text.charCodeAt(index);
  out.end += text.length;
}

function writeInteger(out: ByteWriter, value: Long): void {
  if (typeof value !== 'number' || value < 0 || value > 0x7fffffff) return writeAscii(out, String(value));
  let digits = 1;
  for (let bound = 10; bound <= value; bound *= 10) digits++;
  out.reserve(digits);
  const { buffer, end } = out;
  for (let index = digits - 1, rest = value | 0; index >= 0; index--, rest = (rest / 10) | 0) {
    buffer[end + index] = 0x30 + (rest % 10);
  }
  out.end += digits;
}
