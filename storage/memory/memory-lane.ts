import type { PageEntry } from '../records/build-page.js';
import { PositionMap } from './position-map.js';

/** The one copy of a message, which all of a topic's subscription queues share. */
export interface RefCountedMessage {
  readonly bytes: Buffer;
  holders: number;
}

export class LaneTotals {
  depth = 0;
  bytes = 0;
  lastPosition = 0;

  countIn(position: number, message: RefCountedMessage): void {
    this.depth++;
    this.bytes += message.bytes.length;
    this.lastPosition = position;
  }

  countOut(message: RefCountedMessage): void {
    this.depth--;
    this.bytes -= message.bytes.length;
  }
}

/** One lane of a queue or a subscription queue in the memory store. */
export class MemoryLane extends LaneTotals {
  private readonly messages = new PositionMap<RefCountedMessage>();
  private readonly redeliveries = new Map<number, number>();

  append(position: number, message: RefCountedMessage): void {
    this.messages.append(position, message);
    this.countIn(position, message);
  }

  take(position: number): RefCountedMessage | undefined {
    const message = this.messages.take(position);
    if (message !== undefined) {
      this.countOut(message);
      this.redeliveries.delete(position);
    }
    return message;
  }

  setRedeliveries(position: number, count: number): void {
    if (this.messages.has(position)) this.redeliveries.set(position, count);
  }

  *entries(from: number, to: number): Generator<PageEntry> {
    for (const [position, { bytes }] of this.messages.between(from, to)) {
      yield { position, redeliveries: this.redeliveries.get(position) ?? 0, message: bytes };
    }
  }

  *allMessages(): Generator<RefCountedMessage> {
    for (const [, message] of this.messages.between(0, this.lastPosition)) yield message;
  }
}
