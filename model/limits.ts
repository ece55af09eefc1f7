/** Bounds on what clients can make grow. Those of a single format stand beside its code. */

export const MAX_WORKERS = 32;
export const MAX_DESTINATIONS = 250_000;
export const MAX_DURABLE_SUBSCRIPTIONS = 250_000;
/** XA branches that are open or prepared. */
export const MAX_BRANCHES = 100_000;
export const MAX_JOB_BROWSES = 100;
export const MAX_GROUPS_PER_QUEUE = 1_000_000;

export const MAX_CONSUMERS_PER_CONNECTION = 100_000;
export const MAX_PRODUCERS_PER_CONNECTION = 100_000;
export const MAX_SESSIONS_PER_CONNECTION = 100_000;
export const MAX_TRANSACTIONS_PER_CONNECTION = 10_000;

/** A connection is not read while this much of what it sent is on its way to destinations. */
export const SEND_CREDIT_BYTES = 4 * 1024 * 1024;
/** Synchronous and windowed sends that wait for room have this bound instead, so that acknowledgements still pass. */
export const MAX_PARKED_BYTES = 64 * 1024 * 1024;
/** A connection is not read while this many of its requests wait for their answers. */
export const MAX_UNANSWERED_REQUESTS = 16_384;
/** How much a queue may send a consumer ahead of what its socket has taken. */
export const DISPATCH_ALLOWANCE_BYTES = 2 * 1024 * 1024;
