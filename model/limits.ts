/** Bounds on what clients can make grow. Those of a single format stand beside its code. */

export const MAX_WORKERS = 32;
export const MAX_JOB_BROWSES = 100;
export const MAX_GROUPS_PER_QUEUE = 1_000_000;
/** For the ids of those groups together. */
export const MAX_GROUP_CHARACTERS = 64_000_000;
/** For all the copies that one send comes to, by composite names and forwarding. */
export const MAX_COPIED_BYTES = 1024 * 1024 * 1024;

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
/** The consumers of a connection that has many share this instead, down to a least amount for each. */
export const SHARED_ALLOWANCE_BYTES = 64 * 1024 * 1024;
export const LEAST_ALLOWANCE_BYTES = 64 * 1024;

/** Beyond a full `memoryUsage`, destinations that are being read share a reserve: this part of the limit, up to a most. */
export const MEMORY_RESERVE_SHARE = 1 / 4;
export const MAX_MEMORY_RESERVE_BYTES = 32 * 1024 * 1024;
/** One destination may hold this part of what is left of that reserve. */
export const DESTINATION_RESERVE_SHARE = 1 / 4;

/** These take long to reach, so actors get them from their context, where a test can lower them. */
export const BOUNDS = {
  destinations: 250_000,
  /** Beyond those, for what the broker makes itself. */
  reservedDestinations: 50_000,
  /** Those that it has made and that still exist. */
  destinationsPerConnection: 150_000,
  durables: 250_000,
  durablesPerClient: 100_000,
  /** Pairs of a destination and a wildcard consumer or durable subscription. */
  matches: 1_000_000,
  /** XA branches that are open or prepared. */
  branches: 100_000,
  /** These three are for each connection. */
  consumers: 100_000,
  producers: MAX_PRODUCERS_PER_CONNECTION,
  declaredCharacters: 32_000_000,
  /** For each consumer, whatever its prefetch and however far it has widened its window. */
  unacknowledged: 1_000_000,
  /** Refused producers that one destination keeps track of. */
  refusedProducers: 10_000,
  /** A transaction that is larger, in message sizes, is stored in steps of this size. */
  unitBytes: 4 * 1024 * 1024,
  /** How far the broker's own messages may take it beyond a usage limit. */
  overdraftBytes: 64 * 1024 * 1024,
  /** The budget for bulk work in one turn of a shard, in requests with their replies: a few milliseconds. */
  workPerTurn: 512,
  /** Actors that keep each other busy go on in the next turn once they have had this much mail. */
  mailPerTurn: 4096,
};

export type Bounds = Readonly<typeof BOUNDS>;
