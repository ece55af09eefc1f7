import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import type { Socket } from 'node:net';
import { javaTextToUtf8, utf8ToJavaText } from '../../model/codec/mutf8.js';
import type {
  Command,
  ConnectionInfo,
  ConsumerId,
  ConsumerInfo,
  MessageAck,
  MessageDispatch,
  MessageFields,
  OpenWireDestination,
  OpenWireMessage,
  ProducerId,
  WireFormatInfo,
} from '../../protocols/openwire/codec/commands.js';
import { FrameDecoder } from '../../protocols/openwire/codec/frame-decoder.js';
import { FrameEncoder } from '../../protocols/openwire/codec/frame-encoder.js';
import { negotiate, wireFormatInfoOf } from '../../protocols/openwire/codec/negotiation.js';
import type { WireSettings } from '../../protocols/openwire/codec/wire-settings.js';
import { encodeAll, JAVA_DEFAULTS, make } from '../protocols/openwire-codec-support.js';
import { SocketClient } from './socket-client.js';

type Request = Exclude<Command, WireFormatInfo>;
type MessageOptions = Partial<MessageFields> & { kind?: OpenWireMessage['kind'] };

export interface OpenWireOptions {
  /** Overrides for the wire format that the Java client offers. */
  wire?: Partial<WireSettings>;
  connectionId?: string;
  info?: Partial<ConnectionInfo>;
}

const SESSION = 1;
const STANDARD_ACK = 2;

export const queue = (name: string = randomUUID()): OpenWireDestination => ({ kind: 'Queue', name });
export const topic = (name: string = randomUUID()): OpenWireDestination => ({ kind: 'Topic', name });
export const textContent = (text: string) => utf8ToJavaText(Buffer.from(text));

export function textOf({ message }: MessageDispatch) {
  assert.ok(message?.kind === 'TextMessage' && message.content, 'the dispatch holds a text');
  return Buffer.from(javaTextToUtf8(message.content)).toString();
}

/** One connection with one session. It answers no keep-alives. */
export class OpenWireClient extends SocketClient<Command> {
  readonly connectionId: string;
  /** The default producer of this client's messages. */
  readonly producerId: ProducerId;
  /** The negotiated wire format, once the broker's offer has arrived. */
  settings: WireSettings;
  private readonly decoder = new FrameDecoder(Infinity);
  private readonly encoder = new FrameEncoder();
  private lastNumber = 0;

  /** Sends the client's wire format offer, and nothing more. */
  constructor(port: number | Socket, { wire, connectionId = `ID:test-${randomUUID()}:1` }: OpenWireOptions = {}) {
    super(port);
    this.connectionId = connectionId;
    this.producerId = { kind: 'ProducerId', connectionId, sessionId: SESSION, value: 0 };
    this.settings = { ...JAVA_DEFAULTS, ...wire };
    this.write(wireFormatInfoOf(this.settings, { name: 'Test', version: '1' }));
  }

  static async connect(port: number | Socket, options: OpenWireOptions = {}) {
    const client = new OpenWireClient(port, options);
    await client.next('BrokerInfo');
    await client.logIn(options.info);
    return client;
  }

  async logIn(info: Partial<ConnectionInfo> = {}) {
    const { connectionId: value } = this;
    await this.request(
      make('ConnectionInfo', { connectionId: { kind: 'ConnectionId', value }, clientId: value, ...info }),
    );
    this.write(make('SessionInfo', { sessionId: { kind: 'SessionId', connectionId: value, value: SESSION } }));
  }

  /** Encoding may update the marshalling cache, so the result must be sent before any other command. */
  encode(...commands: Command[]) {
    return encodeAll(this.encoder, commands);
  }

  write(...commands: Command[]) {
    this.socket.write(this.encode(...commands));
  }

  /** Waits for the response. Rejects with an exception's class and message. */
  async request(command: Request) {
    const commandId = ++this.lastNumber;
    this.write({ ...command, commandId, responseRequired: true });
    const answer = await this.take((frame) => frame.kind.endsWith('Response') && answers(frame, commandId));
    if (answer.kind === 'ExceptionResponse') {
      throw new Error(`${answer.exception?.className}: ${answer.exception?.message}`);
    }
  }

  /** Resolves when the broker has handled every command written so far. */
  sync() {
    return this.request(make('FlushCommand'));
  }

  /** A string makes a TextMessage, and bytes a BytesMessage. */
  message(destination: OpenWireDestination, body: string | Uint8Array, options: MessageOptions = {}) {
    const { kind = typeof body === 'string' ? 'TextMessage' : 'BytesMessage', producerId = this.producerId } = options;
    const messageId = make('MessageId', { producerId, producerSequenceId: ++this.lastNumber });
    const content = typeof body === 'string' ? textContent(body) : body;
    return make(kind, { destination, producerId, messageId, content, priority: 4, ...options });
  }

  send(destination: OpenWireDestination, body: string | Uint8Array, options: MessageOptions = {}) {
    return this.request(this.message(destination, body, options));
  }

  async addProducer(windowSize: number) {
    const producerId = { ...this.producerId, value: ++this.lastNumber };
    await this.request(make('ProducerInfo', { producerId, windowSize }));
    return producerId;
  }

  async subscribe(destination: OpenWireDestination, info: Partial<ConsumerInfo> = {}) {
    const { connectionId } = this;
    const consumerId: ConsumerId = info.consumerId ?? {
      kind: 'ConsumerId',
      connectionId,
      sessionId: SESSION,
      value: ++this.lastNumber,
    };
    await this.request(
      make('ConsumerInfo', { destination, prefetchSize: 1000, dispatchAsync: true, ...info, consumerId }),
    );
    return consumerId;
  }

  /** Consumes one message. */
  acknowledge({ consumerId, destination, message }: MessageDispatch, fields: Partial<MessageAck> = {}) {
    const id = message?.messageId ?? null;
    const range = { firstMessageId: id, lastMessageId: id, messageCount: 1 };
    return this.request(make('MessageAck', { consumerId, destination, ackType: STANDARD_ACK, ...range, ...fields }));
  }

  async next<Kind extends Command['kind']>(kind: Kind) {
    return (await this.take((frame) => frame.kind === kind)) as Extract<Command, { kind: Kind }>;
  }

  receive() {
    return this.next('MessageDispatch');
  }

  /** Disconnects as the Java client does. */
  async disconnect() {
    const objectId = { kind: 'ConnectionId', value: this.connectionId } as const;
    await this.request(make('RemoveInfo', { objectId, lastDeliveredSequenceId: -2 }));
    this.write(make('ShutdownInfo'));
    await this.closed;
  }

  protected decode(chunk: Buffer) {
    this.decoder.push(chunk);
    for (let command = this.decoder.next(); command !== undefined; command = this.decoder.next()) {
      if (command?.kind === 'WireFormatInfo') {
        this.settings = negotiate(this.settings, command);
        this.decoder.configure(this.settings);
        this.encoder.configure(this.settings);
      }
      if (command !== null) this.frames.push(command);
    }
  }
}

function answers(frame: Command, commandId: number) {
  return 'correlationId' in frame && frame.correlationId === commandId;
}
