import type { OpenWireDestination, ProducerId } from '../../protocols/openwire/codec/commands.js';
import type { Delivery } from './delivery.js';

/** More messages than fit in the default window of a sender, all of which it may send again. */
const DEPTH = 16_384;
const MAX_SOURCES = 1024;

/** The latest sequence numbers of one producer, as a ring of bits. */
class Window {
  private readonly bits = new Uint8Array(DEPTH / 8);
  private highest = 0;

  /** Says whether it is new. One that is too old to be known counts as new. */
  add(sequence: number): boolean {
    if (sequence <= this.highest - DEPTH) return true;
    if (sequence - this.highest >= DEPTH) this.bits.fill(0);
    else for (let passed = this.highest + 1; passed <= sequence; passed++) this.swap(passed, false);
    this.highest = Math.max(this.highest, sequence);
    return !this.swap(sequence, true);
  }

  private swap(sequence: number, isSet: boolean): boolean {
    const place = sequence % DEPTH;
    const mask = 1 << (place & 7);
    const byte = this.bits[place >> 3] ?? 0;
    this.bits[place >> 3] = isSet ? byte | mask : byte & ~mask;
    return (byte & mask) !== 0;
  }
}

/**
 * Knows the messages that a non-durable subscriber has had. Brokers find resends by their store, so they pass on those
 * to a topic, and they give a retroactive consumer the same messages after each failover.
 */
export class DuplicateAudit {
  /** By producer and destination, the one that has been silent for longest first. */
  private readonly windows = new Map<string, Window>();
  /** The marshalling cache gives the same objects again, which saves making a key. */
  private last: { producerId: ProducerId; destination: OpenWireDestination | null; window: Window } | null = null;

  isDuplicate({ destination, wire: { messageId } }: Delivery): boolean {
    if (!messageId?.producerId || messageId.textView !== null) return false;
    const { producerId, producerSequenceId: sequence } = messageId;
    // Without a number of its own, a message cannot be told from the next.
    if (typeof sequence !== 'number' || sequence <= 0) return false;
    if (this.last?.producerId !== producerId || this.last.destination !== destination) {
      const key = `${producerId.connectionId}:${producerId.sessionId}:${producerId.value} ${destination?.name}`;
      this.last = { producerId, destination, window: this.windowFor(key) };
    }
    return !this.last.window.add(sequence);
  }

  private windowFor(key: string): Window {
    const window = this.windows.get(key) ?? new Window();
    this.windows.delete(key);
    this.windows.set(key, window);
    const [oldest = key] = this.windows.keys();
    if (this.windows.size > MAX_SOURCES) this.windows.delete(oldest);
    return window;
  }
}
