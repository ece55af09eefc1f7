import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { connect as connectSocket, createServer, type AddressInfo, type Socket } from 'node:net';
import type { TestContext } from 'node:test';
import { connect, type Connection, type ConnectOptions, type Consumer, type Message } from '../../client/index.js';

export const queue = (prefix = 'Q') => `queue://${prefix}.${randomUUID()}`;
export const topic = () => `topic://T.${randomUUID()}`;
export const numbers = (count: number, from = 0) => Array.from({ length: count }, (_, index) => from + index);
export const bodies = (messages: Pick<Message, 'json'>[]) => messages.map((message) => message.json());

/** A connection that closes with the test. */
export async function open(t: TestContext, url: string, options: ConnectOptions = {}) {
  const connection = await connect(url, { onError: () => {}, ...options });
  t.after(() => connection.close());
  return connection;
}

export async function sendAll(connection: Connection, destination: string, values: unknown[]) {
  await Promise.all(values.map((value) => connection.send(destination, value)));
}

export async function next(consumer: Consumer) {
  const message = await consumer.receive();
  assert.ok(message);
  return message;
}

export async function take(consumer: Consumer, count: number, { ack = true } = {}) {
  const messages: Message[] = [];
  while (messages.length < count) {
    const message = await next(consumer);
    if (ack) await message.ack();
    messages.push(message);
  }
  return messages;
}

/** Consumes a whole queue. A marker message is sent last, so that the end is found without a timeout. */
export async function drain(connection: Connection, destination: string) {
  await connection.send(destination, 'end', { type: 'marker' });
  const messages: Message[] = [];
  for await (const message of await connection.consume(destination)) {
    await message.ack();
    if (message.type === 'marker') break;
    messages.push(message);
  }
  return messages;
}

/** Records the values passed to a callback. */
export class CallRecorder<Value> {
  readonly values: Value[] = [];
  private readonly changes = new EventEmitter();

  readonly add = (value: Value) => {
    this.values.push(value);
    this.changes.emit('change');
  };

  async waitForCount(count: number) {
    while (this.values.length < count) await once(this.changes, 'change');
    return this.values;
  }
}

export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}

/** A proxy between a client and a broker that simulates network failures. */
export class FaultProxy {
  /** Bytes in these directions are lost. */
  loses = { requests: false, answers: false };
  /** New connections are closed at once. */
  isDown = false;
  readonly accepted = new CallRecorder<void>();
  /** Everything that the client wrote, including lost bytes. */
  readonly requests = new CallRecorder<Buffer>();
  private readonly sockets = new Set<Socket>();
  private readonly server = createServer((socket) => this.accept(socket));

  private constructor(public brokerPort: number) {}

  static async start(t: TestContext, brokerPort: number) {
    const relay = new FaultProxy(brokerPort);
    await once(relay.server.listen(0, '127.0.0.1'), 'listening');
    // Not `after`, which would run before the connections that were opened later have closed.
    t.signal.addEventListener('abort', () => {
      relay.cut();
      relay.server.close();
    });
    return relay;
  }

  get url() {
    return `tcp://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  /** Breaks the current connections. Later connections lose no bytes. */
  cut() {
    for (const socket of this.sockets) socket.destroy();
    this.loses = { requests: false, answers: false };
  }

  stopReading() {
    for (const socket of this.sockets) socket.pause();
  }

  private accept(client: Socket) {
    this.accepted.add();
    if (this.isDown) return void client.destroy();
    const broker = connectSocket(this.brokerPort, '127.0.0.1');
    client.on('data', this.requests.add);
    this.pipe(client, broker, 'requests');
    this.pipe(broker, client, 'answers');
  }

  private pipe(from: Socket, to: Socket, direction: 'requests' | 'answers') {
    this.sockets.add(from);
    from.setNoDelay(true);
    from.on('data', (chunk) => this.loses[direction] || to.write(chunk));
    from.on('error', () => {});
    from.on('close', () => {
      this.sockets.delete(from);
      to.destroySoon();
    });
  }
}
