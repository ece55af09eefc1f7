import type { OpenWireDestination, ProducerId } from '../../protocols/openwire/codec/commands.js';
import type { Delivery } from './delivery.js';

/** This exceeds the number of messages in a sender's default window, all of which may be resent. */
const AUDIT_DEPTH = 16_384;
const MAX_WINDOWS = 1024;

/** The latest sequence numbers of one producer, as a ring of bits. */
class SequenceWindow {
  private readonly bits = new Uint8Array(AUDIT_DEPTH / 8);
  private highest = 0;

  /** Returns whether the sequence number is new. A number older than the window counts as new. */
  add(sequence: number): boolean {
    if (sequence <= this.highest - AUDIT_DEPTH) return true;
    if (sequence - this.highest >= AUDIT_DEPTH) this.bits.fill(0);
    else for (let passed = this.highest + 1; passed <= sequence; passed++) this.swap(passed, false);
    this.highest = Math.max(this.highest, sequence);
    return !this.swap(sequence, true);
  }

  private swap(sequence: number, isSet: boolean): boolean {
    const bit = sequence % AUDIT_DEPTH;
    const mask = 1 << (bit & 7);
    const byte = this.bits[bit >> 3] ?? 0;
    this.bits[bit >> 3] = isSet ? byte | mask : byte & ~mask;
    return (byte & mask) !== 0;
  }
}

/**
 * Detects duplicates for a non-durable subscriber. Brokers detect resends through their store, so resends to a topic
 * get through. A retroactive consumer is also sent the same messages after each failover.
 */
export class DuplicateAudit {
  /** The windows by producer and destination, least recently used first. */
  private readonly windows = new Map<string, SequenceWindow>();
  /** The marshalling cache returns the same objects for repeated values, so comparing them saves building a key. */
  private last: { producerId: ProducerId; destination: OpenWireDestination | null; window: SequenceWindow } | null =
    null;

  isDuplicate({ destination, wire: { messageId } }: Delivery): boolean {
    if (!messageId?.producerId || messageId.textView !== null) return false;
    const { producerId, producerSequenceId: sequence } = messageId;
    // A message without a sequence number cannot be told from the next.
    if (typeof sequence !== 'number' || sequence <= 0) return false;
    if (this.last?.producerId !== producerId || this.last.destination !== destination) {
      const key = `${producerId.connectionId}:${producerId.sessionId}:${producerId.value} ${destination?.name}`;
      this.last = { producerId, destination, window: this.windowFor(key) };
    }
    return !this.last.window.add(sequence);
  }

  private windowFor(key: string): SequenceWindow {
    const window = this.windows.get(key) ?? new SequenceWindow();
    this.windows.delete(key);
    this.windows.set(key, window);
    const [oldest = key] = this.windows.keys();
    if (this.windows.size > MAX_WINDOWS) this.windows.delete(oldest);
    return window;
  }
}
