import type { Message } from '../../model/message.js';
import type { MemoryUsage } from '../system/memory-usage.js';
import { SequenceList } from '../system/sequence-list.js';

export interface Pending {
  readonly serial: number;
  readonly message: Message;
}

/** The topic messages that wait for one subscriber. The oldest of each priority is at hand, whatever their number. */
export class PendingMessages {
  size = 0;
  /** Nothing here expires before this time. */
  earliestExpiry = Infinity;
  /** Indexed by priority, with holes. */
  private readonly lanes: (SequenceList<Pending> | undefined)[] = [];
  private lastSerial = 0;

  constructor(private readonly memory: MemoryUsage) {}

  add(message: Message): void {
    const serial = ++this.lastSerial;
    (this.lanes[message.priority] ??= new SequenceList()).push(serial, { serial, message });
    this.size++;
    this.memory.hold(message);
    if (message.expires) this.earliestExpiry = Math.min(this.earliestExpiry, Number(message.envelope.expiration));
  }

  remove({ serial, message }: Pending): void {
    this.lanes[message.priority]?.remove(serial);
    this.size--;
    this.memory.release(message);
  }

  oldest(): Pending | undefined {
    let oldest: Pending | undefined;
    for (const lane of this.lanes) {
      const first = lane?.first;
      if (first && (oldest === undefined || first.serial < oldest.serial)) oldest = first;
    }
    return oldest;
  }

  mostUrgent(): Pending | undefined {
    return this.lanes.findLast(hasMessages)?.first;
  }

  leastUrgent(): Pending | undefined {
    return this.lanes.find(hasMessages)?.first;
  }

  /** Oldest first. */
  all(): Pending[] {
    return this.lanes.flatMap((lane) => lane?.values() ?? []).toSorted((a, b) => a.serial - b.serial);
  }

  /** Removes and returns what has expired. */
  takeExpired(now: number): Message[] {
    if (this.earliestExpiry >= now) return [];
    const expired: Message[] = [];
    this.earliestExpiry = Infinity;
    for (const pending of this.all()) {
      const { message } = pending;
      if (message.hasExpired(now)) {
        this.remove(pending);
        expired.push(message);
      } else if (message.expires) {
        this.earliestExpiry = Math.min(this.earliestExpiry, Number(message.envelope.expiration));
      }
    }
    return expired;
  }
}

function hasMessages(lane: SequenceList<Pending> | undefined): boolean {
  return lane !== undefined && lane.size > 0;
}
