import type { Failure } from '../../model/errors.js';
import type { Consumer } from '../consumer/consumer.js';
import { tagsByFeed } from '../consumer/settlements.js';
import type { Delivery } from '../consumer/unacknowledged.js';
import { gather, type Actor, type Done } from '../system/actor.js';
import type { Address } from '../system/address.js';
import { Latch } from '../system/latch.js';
import type { Acknowledged } from '../system/mail.js';

/** A local transaction. Its sends wait at their destinations, and its acknowledgements with their consumers. */
export class Transaction {
  readonly id: number;
  /** Sends that their destinations have not answered yet. */
  readonly sending = new Latch();
  private failure: Failure | null = null;
  private readonly destinations = new Set<Address>();
  private readonly held = new Map<Consumer, Delivery[]>();
  private touchesStore = false;

  constructor(private readonly connection: Actor) {
    this.id = connection.context.newAddress();
  }

  noteSend(destination: Address, persistent: boolean): void {
    this.destinations.add(destination);
    this.touchesStore ||= persistent;
  }

  /** A part of it has failed and the application may not know, so it can only be rolled back. */
  doom(failure: Failure): void {
    if (this.connection.context.settings.rollbackOnlyOnAsyncException) this.fail(failure);
  }

  fail(failure: Failure): void {
    this.failure ??= failure;
  }

  hold(consumer: Consumer, deliveries: readonly Delivery[]): void {
    const held = this.held.get(consumer) ?? [];
    this.held.set(consumer, held);
    for (const delivery of deliveries) {
      held.push(delivery);
      this.touchesStore ||= delivery.persistent && delivery.feed !== null;
    }
  }

  commit(done: Done): void {
    this.sending.whenIdle(() => {
      if (this.failure === null) return this.commitParts(done);
      this.rollBack(true);
      done(rolledBack(this.failure));
    });
  }

  /** `counts`: whether this counts as a failed delivery of what it holds. */
  rollBack(counts: boolean): void {
    const { context } = this.connection;
    for (const destination of this.destinations) context.send(destination, { kind: 'rollback', transaction: this.id });
    for (const [consumer, deliveries] of this.held) consumer.rollBack(deliveries, counts);
  }

  /** Each destination hands the store its own part, and the store applies them as one unit when it has all. */
  private commitParts(done: Done): void {
    const parts = new Map<Address, Acknowledged[]>([...this.destinations].map((destination) => [destination, []]));
    for (const [consumer, deliveries] of this.held) {
      for (const [{ address }, tags] of tagsByFeed(deliveries)) {
        parts.set(address, [...(parts.get(address) ?? []), { consumer: consumer.address, tags }]);
      }
    }
    const joint = this.touchesStore && parts.size > 1 ? { id: this.id, parts: parts.size } : null;
    gather(
      parts,
      ([address, acknowledged], committed) =>
        this.connection.request(address, { kind: 'commit', transaction: this.id, joint, acknowledged }, committed),
      (failure) => {
        if (failure) this.rollBack(true);
        else for (const [consumer, deliveries] of this.held) consumer.commit(deliveries);
        done(failure && rolledBack(failure));
      },
    );
  }
}

function rolledBack({ reason }: Failure): Failure {
  return { code: 'transaction-rolled-back', reason: `The transaction was rolled back. ${reason}` };
}
