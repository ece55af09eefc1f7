import { inspect } from 'node:util';
import { formatMessageId } from '../../model/message/envelope.js';
import { messageOf } from '../../model/errors.js';
import { decodePrimitiveMap, decodePrimitiveStream } from '../../model/message/primitives.js';
import { decodeProperties } from '../../model/message/properties.js';
import type { MessageId, OpenWireDestination, OpenWireMessage } from '../../protocols/openwire/codec/commands.js';
import type { BodyType, PropertyValue, ReadonlyMessage, Value } from '../api/message.js';
import { labelOf } from '../options/destination.js';
import { contentOf, textOf } from './bodies.js';
import { invalidMessage, mapValues, typedValueOf, valueOf } from './values.js';

const BODY_TYPES: Readonly<Record<OpenWireMessage['kind'], BodyType>> = {
  Message: 'empty',
  TextMessage: 'text',
  BytesMessage: 'bytes',
  MapMessage: 'map',
  StreamMessage: 'stream',
  ObjectMessage: 'object',
  BlobMessage: 'blob',
};

export function idTextOf(id: MessageId | null): string {
  if (id === null) return '';
  const producer = id.producerId && `${id.producerId.connectionId}:${id.producerId.sessionId}:${id.producerId.value}`;
  return formatMessageId(producer ?? '', id.producerSequenceId, id.textView);
}

/** A message as it came off the wire. Nothing is decoded until it is asked for. */
export class MessageView implements ReadonlyMessage {
  readonly #wire: OpenWireMessage;
  #properties: Readonly<Record<string, Value>> | undefined;

  constructor(
    wire: OpenWireMessage,
    readonly deliveryCount: number = wire.redeliveryCounter + 1,
  ) {
    this.#wire = wire;
  }

  get id(): string {
    return idTextOf(this.#wire.messageId);
  }

  get destination(): string {
    return optionalLabelOf(this.#wire.destination) ?? '';
  }

  get originalDestination(): string | undefined {
    return optionalLabelOf(this.#wire.originalDestination);
  }

  get persistent(): boolean {
    return this.#wire.persistent;
  }

  get priority(): number {
    return this.#wire.priority;
  }

  get timestamp(): number {
    return Number(this.#wire.timestamp);
  }

  get expiration(): number | undefined {
    return Number(this.#wire.expiration) || undefined;
  }

  get correlationId(): string | undefined {
    return this.#wire.correlationId ?? undefined;
  }

  get replyTo(): string | undefined {
    return optionalLabelOf(this.#wire.replyTo);
  }

  get type(): string | undefined {
    return this.#wire.type ?? undefined;
  }

  get groupId(): string | undefined {
    return this.#wire.groupId ?? undefined;
  }

  get groupSequence(): number {
    return this.#wire.groupSequence;
  }

  get firstInGroup(): boolean {
    return this.#wire.groupFirstForConsumer;
  }

  get userId(): string | undefined {
    return this.#wire.userId ?? undefined;
  }

  get redelivered(): boolean {
    return this.deliveryCount > 1;
  }

  get properties(): Readonly<Record<string, Value>> {
    return (this.#properties ??= Object.fromEntries(mapValues(decodeProperties(this.#wire.properties), valueOf)));
  }

  get typedProperties(): Readonly<Record<string, PropertyValue>> {
    return Object.fromEntries(mapValues(decodeProperties(this.#wire.properties), typedValueOf));
  }

  get bodyType(): BodyType {
    return BODY_TYPES[this.#wire.kind];
  }

  text(): string {
    const wire = this.#wire;
    if (wire.kind === 'TextMessage') return this.#read('text', true, textOf);
    if (wire.kind === 'BlobMessage') return wire.remoteBlobUrl ?? '';
    return this.#read('text', wire.kind === 'BytesMessage' || wire.kind === 'Message', (bytes) => bytes.toString());
  }

  json<Shape = unknown>(): Shape {
    const text = this.text();
    try {
      return JSON.parse(text.startsWith('\uFEFF') ? text.slice(1) : text) as Shape;
    } catch (error) {
      throw invalidMessage(`The body of the message ${this.id} is not JSON: ${messageOf(error)}`, error);
    }
  }

  bytes(): Buffer {
    const { kind } = this.#wire;
    if (kind === 'TextMessage') return Buffer.from(this.text());
    const fits = kind === 'BytesMessage' || kind === 'ObjectMessage' || kind === 'Message';
    // A view would keep the socket's whole chunk alive, and a change to it would show in a redelivery.
    return this.#read('bytes', fits, (bytes) => Buffer.from(bytes));
  }

  map(): Map<string, Value> {
    return this.#read('a map', this.#wire.kind === 'MapMessage', (bytes) =>
      mapValues((bytes.length > 0 && decodePrimitiveMap(bytes)) || new Map(), valueOf),
    );
  }

  stream(): Value[] {
    const fits = this.#wire.kind === 'StreamMessage';
    return this.#read('a stream', fits, (bytes) => decodePrimitiveStream(bytes).map(valueOf));
  }

  /** What `console.log` shows, which would otherwise leave out all the getters. */
  [inspect.custom](): object {
    const { id, destination, bodyType, persistent, priority, deliveryCount, properties } = this;
    return { id, destination, bodyType, persistent, priority, deliveryCount, properties };
  }

  #read<Result>(wanted: string, fits: boolean, decode: (content: Buffer) => Result): Result {
    if (!fits) throw invalidMessage(`The message ${this.id} has a body of the type ${this.bodyType}, not ${wanted}`);
    try {
      return decode(contentOf(this.#wire));
    } catch (error) {
      throw invalidMessage(`The body of the message ${this.id} cannot be read: ${messageOf(error)}`, error);
    }
  }
}

function optionalLabelOf(destination: OpenWireDestination | null): string | undefined {
  return destination === null ? undefined : labelOf(destination);
}
