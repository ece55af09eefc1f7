import { formatMessageId, type Envelope, type Long } from '../../model/message/envelope.js';
import { RefusedError } from '../../model/errors.js';
import { SequenceList } from '../../model/support/sequence-list.js';
import type { Acknowledgement, DeliveryReference, LastDelivered } from '../client.js';
import { DeliveryIndex } from './delivery-index.js';
import type { QueueAttachment } from './queue-attachment.js';
import type { DestinationCounters } from '../statistics/destination-counters.js';

/** Up to this many deliveries are searched one by one. */
const MAX_LINEAR_SEARCH = 256;

/** A message that the client has and has not yet settled. It keeps the id and lets go of the body. */
export class Delivery {
  readonly producerId: string;
  readonly sequence: Long;
  readonly foreignId: string | null;
  readonly persistent: boolean;
  /** A transaction has acknowledged it. */
  isHeld = false;
  rollbacks = 0;
  /** How often the client has said that it redelivers it. The .NET and C++ clients keep quiet about its first failure. */
  redeliveryNotices = 0;

  constructor(
    readonly dispatch: number,
    /** Null where nobody is to be told of its end: for a topic's message, or a browser's copy. */
    readonly queue: QueueAttachment | null,
    readonly tag: number,
    /** Null for a browser's copy. */
    readonly counters: DestinationCounters | null,
    envelope: Envelope,
  ) {
    this.producerId = envelope.producerId;
    this.sequence = envelope.sequence;
    this.foreignId = envelope.headers.foreignId;
    this.persistent = envelope.persistent;
  }

  /** How often the application is known to have failed with it. One failure can show as both a rollback and a notice. */
  get failures(): number {
    return Math.max(this.rollbacks, this.redeliveryNotices);
  }
}

/** A consumer's deliveries in the order of dispatch, which is the order that acknowledgements' ranges refer to. */
export class UnacknowledgedDeliveries {
  private readonly deliveries = new SequenceList<Delivery>();
  /** Only for a client that has many and names them out of order, or names what it does not have. */
  private index: DeliveryIndex<Delivery> | null = null;

  add(delivery: Delivery): void {
    this.deliveries.push(delivery.dispatch, delivery);
    this.index?.add(delivery);
    if (delivery.counters) delivery.counters.inFlight++;
  }

  remove(delivery: Delivery): void {
    const { dispatch, counters } = delivery;
    const wasOutstanding = this.deliveries.remove(dispatch) !== undefined;
    if (this.deliveries.size === 0) this.index = null;
    else if (wasOutstanding) this.index?.remove(delivery);
    if (counters === null) return;
    counters.acknowledged++;
    if (wasOutstanding) counters.inFlight--;
  }

  /** When the consumer closes. */
  clear(): void {
    this.index = null;
    for (const { counters } of this.deliveries.takeAll()) if (counters) counters.inFlight--;
  }

  find(reference: DeliveryReference): Delivery | undefined {
    const { deliveries } = this;
    switch (reference.by) {
      case 'dispatch':
        return deliveries.get(reference.dispatch);
      case 'id': {
        const hinted = deliveries.get(reference.dispatch);
        if (hinted && hasId(hinted, reference)) return hinted;
        return this.search(producerMessageIdOf, producerMessageIdOf(reference), () => true);
      }
      case 'text':
        return this.search(textIdOf, reference.messageId, (delivery) => !delivery.isHeld);
    }
  }

  /** What the acknowledgement covers, apart from what transactions hold. Throws if it does not fit the list. */
  resolve(
    first: Exclude<Acknowledgement['first'], 'usual'>,
    last: DeliveryReference,
    count: number | null,
  ): Delivery[] {
    // A client may name again what a transaction holds already.
    const end = this.find(last) ?? (last.by === 'text' ? this.search(textIdOf, last.messageId, isHeld) : undefined);
    if (end === undefined) throw unmatched('The acknowledgement names a message that is not outstanding');
    const start = first === 'only' ? end : first === 'oldest' ? this.deliveries.first : this.find(first);
    if (start === undefined || start.dispatch > end.dispatch) {
      throw unmatched("The acknowledgement's range starts at a message that is not outstanding");
    }
    const range = start === end ? [end] : this.deliveries.between(start.dispatch, end.dispatch);
    if (count !== null && count !== range.length) {
      throw unmatched(`The acknowledgement is for ${count} messages, but its range holds ${range.length}`);
    }
    return range.some(isHeld) ? range.filter((delivery) => !delivery.isHeld) : range;
  }

  /**
   * Each delivery with the number of times that the application has had it. After a failure, only a transaction's
   * acknowledgement shows that it has had it again: to assume so would make it a dead letter before its tries are up.
   * `mustBeAmong`: a last seen message that is not in this list says nothing about it, as it may be another consumer's.
   */
  attempts(lastSeen: LastDelivered, mustBeAmong: boolean): [Delivery, number][] {
    const isKnown = typeof lastSeen === 'number' && (!mustBeAmong || this.deliveries.get(lastSeen) !== undefined);
    const seenThrough = isKnown ? lastSeen : lastSeen === 'unknown' ? Infinity : 0;
    return this.deliveries.values().map((delivery) => {
      if (delivery.isHeld) return [delivery, delivery.failures + 1];
      return [delivery, Math.max(delivery.failures, delivery.dispatch <= seenThrough ? 1 : 0)];
    });
  }

  private search(
    idOf: (delivery: Delivery) => string,
    id: string,
    counts: (delivery: Delivery) => boolean,
  ): Delivery | undefined {
    const { deliveries } = this;
    const isWanted = (delivery: Delivery): boolean => counts(delivery) && idOf(delivery) === id;
    if (deliveries.size <= MAX_LINEAR_SEARCH) return deliveries.find(isWanted);
    if (deliveries.first && isWanted(deliveries.first)) return deliveries.first;
    if (this.index?.idOf !== idOf) this.index = new DeliveryIndex(idOf, deliveries.values());
    return this.index.withId(id).find(counts);
  }
}

function producerMessageIdOf({ producerId, sequence }: { producerId: string; sequence: Long }): string {
  return formatMessageId(producerId, sequence, null);
}

function textIdOf({ producerId, sequence, foreignId }: Delivery): string {
  return formatMessageId(producerId, sequence, foreignId);
}

function isHeld(delivery: Delivery): boolean {
  return delivery.isHeld;
}

function hasId(delivery: Delivery, id: { producerId: string; sequence: Long }): boolean {
  return delivery.sequence === id.sequence && delivery.producerId === id.producerId;
}

function unmatched(reason: string): RefusedError {
  return new RefusedError('acknowledgement-unmatched', reason);
}
