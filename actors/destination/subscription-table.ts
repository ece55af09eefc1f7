import { compileSelector, type Selector } from '../../model/selector/selector.js';
import type { StoreId } from '../../model/store/store-id.js';
import type { SubscriptionRecord } from '../../model/store/store-operations.js';

export interface SharedSubscription {
  readonly record: SubscriptionRecord;
  /** `<client id>:<name>`. */
  readonly name: string;
  readonly selector: Selector | null;
  /** How many of the shard's topics the subscription covers. */
  topics: number;
}

/**
 * The durable subscriptions of one shard's topics. A wildcard subscription is kept and compiled once for all topics.
 */
export class SubscriptionTable {
  private readonly subscriptions = new Map<StoreId, SharedSubscription>();

  acquire(record: SubscriptionRecord): SharedSubscription {
    let shared = this.subscriptions.get(record.id);
    if (shared === undefined) {
      const selector = record.selector === null ? null : compileSelector(record.selector);
      shared = { record, name: `${record.clientId}:${record.name}`, selector, topics: 0 };
      this.subscriptions.set(record.id, shared);
    }
    shared.topics++;
    return shared;
  }

  release(shared: SharedSubscription): void {
    if (--shared.topics === 0) this.subscriptions.delete(shared.record.id);
  }
}
