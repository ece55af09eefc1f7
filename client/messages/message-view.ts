import { inspect } from 'node:util';
import { messageOf } from '../../model/errors.js';
import { formatMessageId } from '../../model/message/envelope.js';
import { decodePrimitiveMap, decodePrimitiveStream } from '../../model/message/primitives.js';
import { decodeProperties } from '../../model/message/properties.js';
import type { MessageId, OpenWireDestination, OpenWireMessage } from '../../protocols/openwire/codec/commands.js';
import type { BodyType, ReadonlyMessage } from '../api/message.js';
import type { PropertyValue, Value } from '../api/values.js';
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
  readonly #message: OpenWireMessage;
  #properties: Readonly<Record<string, Value>> | undefined;

  constructor(
    message: OpenWireMessage,
    readonly deliveryCount: number = message.redeliveryCounter + 1,
  ) {
    this.#message = message;
  }

  get id(): string {
    return idTextOf(this.#message.messageId);
  }

  get destination(): string {
    return optionalLabelOf(this.#message.destination) ?? '';
  }

  get originalDestination(): string | undefined {
    return optionalLabelOf(this.#message.originalDestination);
  }

  get persistent(): boolean {
    return this.#message.persistent;
  }

  get priority(): number {
    return this.#message.priority;
  }

  get timestamp(): number {
    return Number(this.#message.timestamp);
  }

  get expiration(): number | undefined {
    return Number(this.#message.expiration) || undefined;
  }

  get correlationId(): string | undefined {
    return this.#message.correlationId ?? undefined;
  }

  get replyTo(): string | undefined {
    return optionalLabelOf(this.#message.replyTo);
  }

  get type(): string | undefined {
    return this.#message.type ?? undefined;
  }

  get groupId(): string | undefined {
    return this.#message.groupId ?? undefined;
  }

  get groupSequence(): number {
    return this.#message.groupSequence;
  }

  get firstInGroup(): boolean {
    return this.#message.groupFirstForConsumer;
  }

  get userId(): string | undefined {
    return this.#message.userId ?? undefined;
  }

  get redelivered(): boolean {
    return this.deliveryCount > 1;
  }

  get properties(): Readonly<Record<string, Value>> {
    return (this.#properties ??= Object.fromEntries(mapValues(decodeProperties(this.#message.properties), valueOf)));
  }

  get typedProperties(): Readonly<Record<string, PropertyValue>> {
    return Object.fromEntries(mapValues(decodeProperties(this.#message.properties), typedValueOf));
  }

  get bodyType(): BodyType {
    return BODY_TYPES[this.#message.kind];
  }

  text(): string {
    const message = this.#message;
    if (message.kind === 'TextMessage') return this.#read('text', true, textOf);
    if (message.kind === 'BlobMessage') return message.remoteBlobUrl ?? '';
    return this.#read('text', message.kind === 'BytesMessage' || message.kind === 'Message', (bytes) =>
      bytes.toString(),
    );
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
    const { kind } = this.#message;
    if (kind === 'TextMessage') return Buffer.from(this.text());
    const fits = kind === 'BytesMessage' || kind === 'ObjectMessage' || kind === 'Message';
    // A view would keep the socket's whole chunk alive, and a change to it would show in a redelivery.
    return this.#read('bytes', fits, (bytes) => Buffer.from(bytes));
  }

  map(): Map<string, Value> {
    return this.#read('a map', this.#message.kind === 'MapMessage', (bytes) =>
      mapValues((bytes.length > 0 && decodePrimitiveMap(bytes)) || new Map(), valueOf),
    );
  }

  stream(): Value[] {
    const fits = this.#message.kind === 'StreamMessage';
    return this.#read('a stream', fits, (bytes) => decodePrimitiveStream(bytes).map(valueOf));
  }

  /** Without this method, `console.log` would leave out all the getters. */
  [inspect.custom](): object {
    const { id, destination, bodyType, persistent, priority, deliveryCount, properties } = this;
    return { id, destination, bodyType, persistent, priority, deliveryCount, properties };
  }

  #read<Result>(wanted: string, fits: boolean, decode: (content: Buffer) => Result): Result {
    if (!fits) throw invalidMessage(`The message ${this.id} has a body of the type ${this.bodyType}, not ${wanted}`);
    try {
      return decode(contentOf(this.#message));
    } catch (error) {
      throw invalidMessage(`The body of the message ${this.id} cannot be read: ${messageOf(error)}`, error);
    }
  }
}

function optionalLabelOf(destination: OpenWireDestination | null): string | undefined {
  return destination === null ? undefined : labelOf(destination);
}
