/**
 * Identifies a destination, a durable subscription or a subscription queue in the store. All three share one counter
 * and ids are never reused, so an operation on a deleted entity does nothing.
 *
 * A *subscription queue* is the queue of one durable subscription on one topic. A *backlog* is a queue or a
 * subscription queue.
 */
export type StoreId = number;
