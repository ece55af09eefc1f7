import { KB } from './benchmark.js';
import type { BrokerProcess } from './broker-process.js';
import { frameOf, type Headers, type StompClient } from './stomp-client.js';

// Each body ends in the message's number, counted from 0, so that a receiver can tell loss and disorder.

export const SMALL_BODY = 256;
export const LARGE_BODY = 16 * KB;

const DIGITS = 9;
const ZERO = 0x30;
const BLANK_NUMBER = '0'.repeat(DIGITS);
const MAX_BATCH_MESSAGES = 250;
const MAX_BATCH_BYTES = 256 * KB;
const WINDOW_BATCHES = 16;

export interface SenderOptions {
  readonly destination: string;
  readonly bodyBytes: number;
  readonly persistent?: boolean;
  /** Message n is in group n modulo this. */
  readonly groups?: number;
  readonly headers?: Headers;
}

/** The receiver of a sender's messages. */
export interface MessageCounter {
  waitForCount(received: number): Promise<void>;
}

/** Sends copies of one ready-made frame, in batches that each end with a receipt. */
export class Sender {
  sent = 0;
  private readonly frame: Buffer;
  private readonly closingFrame: Buffer;
  private readonly groupEnd: number;
  private readonly batchSize: number;

  static async open(broker: BrokerProcess, traffic: SenderOptions): Promise<Sender> {
    return new Sender(await broker.connect(), traffic);
  }

  private constructor(
    private readonly client: StompClient,
    private readonly traffic: SenderOptions,
  ) {
    const { destination, bodyBytes, persistent = false, groups } = traffic;
    const group: Headers = groups === undefined ? {} : { JMSXGroupID: BLANK_NUMBER };
    const headers = {
      ...group,
      ...traffic.headers,
      destination,
      persistent: String(persistent),
      'content-length': bodyBytes,
    };
    const body = BLANK_NUMBER.padStart(bodyBytes, 'x');
    this.frame = Buffer.from(frameOf('SEND', headers, body));
    this.closingFrame = Buffer.from(frameOf('SEND', { ...headers, receipt: 0 }, body));
    this.groupEnd = this.frame.indexOf(BLANK_NUMBER) + DIGITS;
    this.batchSize = Math.min(MAX_BATCH_MESSAGES, Math.ceil(MAX_BATCH_BYTES / bodyBytes));
  }

  /** Stays within a window of the receipts, and of `sink`. Resolves when both have caught up. */
  async send(count: number, sink?: MessageCounter): Promise<void> {
    const goal = this.sent + count;
    while (this.sent < goal) {
      this.client.writeRequest(this.nextBatch(Math.min(this.batchSize, goal - this.sent)));
      await this.client.waitForReceipts(WINDOW_BATCHES);
      await sink?.waitForCount(this.sent - WINDOW_BATCHES * this.batchSize);
    }
    await this.client.waitForReceipts();
    await sink?.waitForCount(goal);
  }

  private nextBatch(count: number): Buffer {
    const { groups } = this.traffic;
    const batch = Buffer.allocUnsafe((count - 1) * this.frame.length + this.closingFrame.length);
    for (let start = 0, left = count; left > 0; left--, this.sent++) {
      const end = start + (left === 1 ? this.closingFrame : this.frame).copy(batch, start);
      writeNumber(batch, end - 1, this.sent);
      if (groups !== undefined) writeNumber(batch, start + this.groupEnd, this.sent % groups);
      start = end;
    }
    return batch;
  }
}

/** A consumer that must get every message, in order. */
export class Receiver implements MessageCounter {
  private received = 0;

  static async open(
    broker: BrokerProcess,
    destination: string,
    headers: Headers = {},
    clientId?: string,
  ): Promise<Receiver> {
    const client = await broker.connect(clientId);
    const receiver = new Receiver(client, destination);
    await client.request('SUBSCRIBE', { id: 0, destination, ...headers });
    return receiver;
  }

  private constructor(
    private readonly client: StompClient,
    destination: string,
  ) {
    client.onMessage = (frame) => {
      const number = numberOf(frame);
      if (number !== this.received)
        throw new Error(`${destination} gave message ${number} in place of ${this.received}`);
      this.received++;
    };
  }

  waitForCount(received: number): Promise<void> {
    return this.client.until(() => this.received >= received);
  }
}

export function numberOf(frame: Buffer): number {
  let number = 0;
  for (let at = frame.length - DIGITS; at < frame.length; at++) number = number * 10 + frame.readUInt8(at) - ZERO;
  return number;
}

/** Writes the number over the zeros that precede `end`. */
function writeNumber(bytes: Buffer, end: number, number: number): void {
  for (let at = end - 1, rest = number; rest > 0; at--, rest = Math.floor(rest / 10)) bytes[at] = ZERO + (rest % 10);
}
