// A load generator that sends prebuilt frames and only counts replies, so that even NATS is the bottleneck.
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { cpuMicrosecondsOf } from '../support/proc.js';
import { SMALL_BODY } from '../support/sender-receiver.js';
import { frameOf } from '../support/stomp-client.js';
import type { Peer } from './peers.js';
import type { ScenarioResult, ThinLoadOptions, Timing } from './scenarios.js';

/** The last byte of every body, and of nothing else on the wire. */
const MARK = 1;
const END_OF_FRAME = 0;
const BODY = String.fromCharCode(MARK).padStart(SMALL_BODY, 'x');
const BATCH = 100;
const WINDOW = 4000;
/** Time for the rest of a fragmented reply to arrive, so that it is not counted as load. */
const SETTLE_MS = 50;
const MAX_SILENCE_MS = 30_000;

interface Dialect {
  readonly hello: string;
  subscribe(kind: string, name: string): string;
  send(kind: string, name: string, persistent: boolean): string;
}

const STOMP: Dialect = {
  hello: frameOf('CONNECT', { 'accept-version': '1.2', host: '/' }),
  subscribe: (kind, name) => frameOf('SUBSCRIBE', { id: 0, destination: `/${kind}/${name}`, ack: 'auto', receipt: 0 }),
  send: (kind, name, persistent) =>
    frameOf(
      'SEND',
      {
        destination: `/${kind}/${name}`,
        ...(persistent && { persistent: 'true', receipt: 1 }),
        'content-length': SMALL_BODY,
      },
      BODY,
    ),
};

const NATS: Dialect = {
  hello: 'CONNECT {"verbose":false}\r\nPING\r\n',
  subscribe: (_, name) => `SUB ${name} 1\r\nPING\r\n`,
  send: (_, name) => `PUB ${name} ${SMALL_BODY}\r\n${BODY}\r\n`,
};

/** Counts deliveries, or receipts if the load has no consumer. */
export class ThinLoad {
  private readonly sockets: Socket[] = [];
  private isRunning = true;
  private expected = 0;
  private done = 0;

  constructor(
    private readonly peer: Peer,
    private readonly name: string,
    private readonly shape: ThinLoadOptions,
    private readonly fail: (error: Error) => void,
  ) {}

  /** Rejects unless every message sent is accounted for. */
  async run({ warmUpMs, measuredMs }: Timing): Promise<ScenarioResult> {
    const { name, peer } = this;
    try {
      const pumps: (() => void)[] = [];
      while (pumps.length < this.shape.destinations) pumps.push(await this.openDestination(`${name}.${pumps.length}`));
      for (const pump of pumps) pump();
      await sleep(warmUpMs);
      const before = { done: this.done, cpu: cpuMicrosecondsOf(peer.process), at: performance.now() };
      await sleep(measuredMs);
      const count = this.done - before.done;
      const rate = (count * 1000) / (performance.now() - before.at);
      const cpuUs = (cpuMicrosecondsOf(peer.process) - before.cpu) / Math.max(1, count);
      this.isRunning = false;
      await this.drain();
      return { name, rate, cpuUs };
    } finally {
      for (const socket of this.sockets) socket.destroy();
    }
  }

  /** Returns a function that fills the destination's send window. */
  private async openDestination(destination: string): Promise<() => void> {
    const { kind, destinations, consumers } = this.shape;
    const dialect = this.peer.name === 'nats' ? NATS : STOMP;
    const copies = Math.max(1, consumers);
    const batch = Buffer.from(dialect.send(kind, destination, consumers === 0).repeat(BATCH));
    const producer = await this.open(dialect.hello);
    let inFlight = 0;
    const pump = (): void => {
      for (; this.isRunning && inFlight / copies + BATCH <= WINDOW / destinations; inFlight += BATCH * copies) {
        producer.write(batch);
        this.expected += BATCH * copies;
      }
    };
    const countBy = (byte: number) => (chunk: Buffer) => {
      if (chunk.includes('ERROR\n')) this.fail(new Error(`${this.name}: ${chunk.toString().slice(0, 300)}`));
      for (let at = chunk.indexOf(byte); at >= 0; at = chunk.indexOf(byte, at + 1)) {
        this.done++;
        inFlight--;
      }
      pump();
    };
    for (let count = 0; count < consumers; count++) {
      (await this.open(dialect.hello, dialect.subscribe(kind, destination))).on('data', countBy(MARK));
    }
    if (consumers === 0) producer.on('data', countBy(END_OF_FRAME));
    return pump;
  }

  private async open(...frames: string[]): Promise<Socket> {
    const socket = connect({ port: this.peer.textPort, host: '127.0.0.1', noDelay: true }).on('error', this.fail);
    this.sockets.push(socket);
    for (const frame of frames) {
      socket.write(frame);
      await once(socket, 'data', { signal: AbortSignal.timeout(MAX_SILENCE_MS) });
    }
    await sleep(SETTLE_MS);
    return socket;
  }

  private async drain(): Promise<void> {
    for (let silentMs = 0; this.done !== this.expected;) {
      if (silentMs >= MAX_SILENCE_MS)
        throw new Error(`${this.name}: ${this.done} of ${this.expected} are accounted for`);
      const before = this.done;
      await sleep(SETTLE_MS);
      silentMs = this.done === before ? silentMs + SETTLE_MS : 0;
    }
  }
}
