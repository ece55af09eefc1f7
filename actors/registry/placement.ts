import type { Destination } from '../../model/destination.js';
import { shardFor } from '../system/address.js';

/** A shard is given no destination for the sake of nearness while it leads another by this many, and by this share. */
const MAX_LEAD = 32;
const MAX_LEAD_SHARE = 1 / 4;

/**
 * Decides where destinations live. Handing a message to another thread costs about as much as all that a queue does
 * with it, so a destination is best off on the shard of its clients' sockets.
 */
export class Placement {
  private readonly counts: number[];

  constructor(shardCount: number) {
    this.counts = Array.from({ length: shardCount }, () => 0);
  }

  /** `near` is the shard of its likely clients, if there is any telling. */
  place(destination: Destination, near: number | null): number {
    const { counts } = this;
    const fewest = Math.min(...counts);
    const hasRoom = near !== null && (counts[near] ?? 0) - fewest < MAX_LEAD + fewest * MAX_LEAD_SHARE;
    const shard = hasRoom ? near : shardFor(destination, counts.length);
    counts[shard] = (counts[shard] ?? 0) + 1;
    return shard;
  }

  vacate(shard: number): void {
    this.counts[shard] = (this.counts[shard] ?? 0) - 1;
  }
}
