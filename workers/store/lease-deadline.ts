/**
 * The time, by `process.hrtime.bigint`, until which this broker is sure to hold the lease. The store thread writes the
 * deadline. Shards check it before they write to clients, so a broker that wakes from a pause sends nothing stale.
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
