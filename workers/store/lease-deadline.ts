/**
 * Until when a broker on a shared store is sure to hold the lease, by `process.hrtime.bigint`. The store's thread writes
 * it. Shards look at it before they write to clients, so a broker that wakes from a pause says nothing that is stale.
 */
export type LeaseDeadline = BigInt64Array;

export function createLeaseDeadline(): LeaseDeadline {
  return new BigInt64Array(new SharedArrayBuffer(BigInt64Array.BYTES_PER_ELEMENT));
}

export function setLeaseDeadline(deadline: LeaseDeadline, time: bigint): void {
  Atomics.store(deadline, 0, time);
}

/** A store that is not shared has no lease. */
export function isLeaseValid(deadline: LeaseDeadline | null): boolean {
  return deadline === null || process.hrtime.bigint() < Atomics.load(deadline, 0);
}
