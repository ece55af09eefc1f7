/**
 * Names a destination, a durable subscription or a subscription queue in the store. All three draw on one counter and an id is
 * never used again, so an operation on something that has been deleted does nothing.
 *
 * A *subscription queue* is what one durable subscription has yet to consume of one topic. A *backlog* is a queue or a subscription queue.
 */
export type StoreId = number;
