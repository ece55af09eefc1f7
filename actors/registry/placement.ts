import type { Destination } from '../../model/destination/destination.js';
import { shardFor } from '../system/address.js';

/** A shard is given no destination for the sake of nearness while it has this many more than another. */
const MAX_LEAD = 32;
/** A destination's creator is better evidence than a port, so for its sake the lead may grow by this share. */
const CREATOR_LEAD_SHARE = 1 / 4;

/**
 * Decides where destinations live. Handing a message to another thread costs about as much as all that a queue does
 * with it, so a destination is best off on the shard of its clients' sockets.
 */
export class Placement {
  private readonly counts: number[];

  constructor(
    shardCount: number,
    /** The shard that has the first port's sockets, where one has them all. */
    private readonly socketHome: number | null,
  ) {
    this.counts = Array.from({ length: shardCount }, () => 0);
  }

  /** `creator` is the shard of a client that is likely to use it, if there is any telling. */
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
