import assert from 'node:assert/strict';
import type { Socket } from 'node:net';
import type { StompVersion } from '../../protocols/stomp/frame.js';
import { SocketClient } from './socket-client.js';

// This side of STOMP is written from the specification, and shares no code with the broker's.

export type StompHeaders = Record<string, string | number | boolean>;

export interface ServerFrame {
  command: string;
  /** A repeated header has its first value. */
  headers: Map<string, string>;
  /** Every header, in order. */
  lines: [name: string, value: string][];
  body: Buffer;
}

function escape(text: string, version: StompVersion) {
  if (version === '1.0') return text;
  const escaped = text.replaceAll('\\', '\\\\').replaceAll(':', '\\c').replaceAll('\n', '\\n');
  return version === '1.2' ? escaped.replaceAll('\r', '\\r') : escaped;
}

function unescape(text: string, version: StompVersion) {
  const meanings: Record<string, string> = { '\\': '\\', c: ':', n: '\n', ...(version === '1.2' && { r: '\r' }) };
  if (version === '1.0') return text;
  return text.replace(/\\(.?)/gs, (escaped, code) => meanings[code] ?? assert.fail(`undefined escape ${escaped}`));
}

export function stompFrame(
  version: StompVersion,
  command: string,
  headers: StompHeaders | [string, string][] = {},
  body: string | Uint8Array = '',
) {
  const pairs = Array.isArray(headers) ? headers : Object.entries(headers);
  const lines = pairs.map(([name, value]) => `${escape(name, version)}:${escape(String(value), version)}\n`);
  return Buffer.concat([Buffer.from(`${command}\n${lines.join('')}\n`), Buffer.from(body), Buffer.of(0)]);
}

/** Parses the frames that a broker writes. */
export class ServerFrameReader {
  /** Line feeds between frames: one after each frame, and the heart-beats. */
  lineFeeds = 0;
  private chunks: Buffer[] = [];
  private missingBytes = 0;

  constructor(private readonly version: StompVersion) {}

  read(chunk: Buffer) {
    const frames: ServerFrame[] = [];
    this.chunks.push(chunk);
    this.missingBytes -= chunk.length;
    if (this.missingBytes > 0) return frames;
    let rest = Buffer.concat(this.chunks);
    for (;;) {
      for (; rest[0] === 0x0a; this.lineFeeds++) rest = rest.subarray(1);
      const headEnd = rest.indexOf('\n\n');
      if (headEnd < 0) break;
      const head = this.parseHead(rest.toString('utf8', 0, headEnd));
      const length = head.headers.get('content-length');
      const end = length === undefined ? rest.indexOf(0, headEnd) : headEnd + 2 + Number(length);
      this.missingBytes = end + 1 - rest.length;
      if (end < 0 || end >= rest.length) break;
      assert.equal(rest[end], 0, 'a frame ends in NUL');
      frames.push({ ...head, body: rest.subarray(headEnd + 2, end) });
      rest = rest.subarray(end + 1);
    }
    this.chunks = [rest];
    return frames;
  }

  private parseHead(head: string) {
    assert.ok(!head.includes('\0'), 'no header holds a NUL');
    const [command = '', ...texts] = head.split(this.version === '1.2' ? /\r?\n/ : '\n');
    const version = command === 'CONNECTED' ? '1.0' : this.version;
    const lines = texts.map((text): [string, string] => {
      const colon = text.indexOf(':');
      assert.ok(colon >= 0, `the header ${text} has a colon`);
      return [unescape(text.slice(0, colon), version), unescape(text.slice(colon + 1), version)];
    });
    return { command, lines, headers: new Map(lines.toReversed()) };
  }
}

export class StompClient extends SocketClient<ServerFrame> {
  readonly reader: ServerFrameReader;
  private lastNumber = 0;

  /** Opens the socket without sending CONNECT. */
  constructor(
    port: number | Socket,
    readonly version: StompVersion = '1.2',
  ) {
    super(port);
    this.reader = new ServerFrameReader(version);
  }

  static async connect(port: number | Socket, headers: StompHeaders = {}, version: StompVersion = '1.2') {
    const client = new StompClient(port, version);
    await client.handshake(headers);
    return client;
  }

  /** Returns the CONNECTED frame. */
  handshake(headers: StompHeaders = {}) {
    this.socket.write(stompFrame('1.0', 'CONNECT', { 'accept-version': this.version, host: 'localhost', ...headers }));
    return this.next('CONNECTED');
  }

  write(command: string, headers: StompHeaders = {}, body: string | Uint8Array = '') {
    this.socket.write(stompFrame(this.version, command, headers, body));
  }

  /** Waits for the receipt. Rejects with the message of an ERROR that comes in its place. */
  async request(command: string, headers: StompHeaders = {}, body: string | Uint8Array = '') {
    const receipt = `receipt-${++this.lastNumber}`;
    this.write(command, { ...headers, receipt }, body);
    const answer = await this.take((frame) => frame.headers.get('receipt-id') === receipt);
    if (answer.command !== 'RECEIPT') throw new Error(answer.headers.get('message'));
  }

  /** A string goes as text, and bytes with a `content-length`. */
  send(destination: string, body: string | Uint8Array, headers: StompHeaders = {}) {
    const length: StompHeaders = typeof body === 'string' ? {} : { 'content-length': body.length };
    return this.request('SEND', { destination, ...length, ...headers }, body);
  }

  /** Returns the subscription's id. */
  async subscribe(destination: string, headers: StompHeaders = {}) {
    const id = String(headers.id ?? `subscription-${++this.lastNumber}`);
    await this.request('SUBSCRIBE', { destination, ...headers, id });
    return id;
  }

  /** The headers with which an ACK or a NACK names the message. */
  ackHeadersFor({ headers }: ServerFrame): StompHeaders {
    if (this.version === '1.2') return { id: headers.get('ack') ?? '' };
    const messageId = { 'message-id': headers.get('message-id') ?? '' };
    return this.version === '1.0' ? messageId : { ...messageId, subscription: headers.get('subscription') ?? '' };
  }

  next(command = 'MESSAGE') {
    return this.take((frame) => frame.command === command);
  }

  /** The bodies of the next messages. */
  async texts(count: number) {
    const texts = [];
    while (texts.length < count) texts.push((await this.next()).body.toString());
    return texts;
  }

  /** Empties a queue that nobody else uses, and returns the bodies. The client must have no other subscription. */
  async drain(destination: string) {
    const marker = 'the end of the queue';
    await this.send(destination, marker, { persistent: true });
    const id = await this.subscribe(destination);
    await this.until(() => this.frames.at(-1)?.body.toString() === marker);
    const messages = this.frames.splice(0).filter(({ command }) => command === 'MESSAGE');
    await this.request('UNSUBSCRIBE', { id });
    return messages.slice(0, -1).map(({ body }) => body.toString());
  }

  async disconnect() {
    await this.request('DISCONNECT');
    await this.closed;
  }

  protected decode(chunk: Buffer) {
    for (const frame of this.reader.read(chunk)) this.frames.push(frame);
  }
}
