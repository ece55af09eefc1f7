import type { Destination } from '../../model/destination/destination.js';
import { shardFor } from '../system/address.js';

/** A preferred shard gets no more destinations while it has this many more than the emptiest shard. */
const MAX_LEAD = 32;
/** The creator's shard is a better guide than a port's, so its lead may grow by this share of the smallest count. */
const CREATOR_LEAD_SHARE = 1 / 4;

/**
 * Chooses a shard for each destination. Passing a message to another thread costs about as much as all of a queue's
 * work on it, so a destination is best placed on the shard of its clients' sockets.
 */
export class Placement {
  private readonly counts: number[];

  constructor(
    shardCount: number,
    /** The shard that has all the sockets of the first port, if there is such a shard. */
    private readonly socketHome: number | null,
  ) {
    this.counts = Array.from({ length: shardCount }, () => 0);
  }

  /** `creatorShard` is the shard of a client that is likely to use the destination, if one is known. */
  place(destination: Destination, creatorShard: number | null): number {
    const { counts } = this;
    const fewest = Math.min(...counts);
    const near = creatorShard ?? this.socketHome;
    const maxLead = MAX_LEAD + (creatorShard === null ? 0 : fewest * CREATOR_LEAD_SHARE);
    const hasRoom = near !== null && (counts[near] ?? 0) - fewest < maxLead;
    const shard = hasRoom ? near : shardFor(destination, counts.length);
    counts[shard] = (counts[shard] ?? 0) + 1;
    return shard;
  }

  release(shard: number): void {
    this.counts[shard] = (this.counts[shard] ?? 0) - 1;
  }
}
