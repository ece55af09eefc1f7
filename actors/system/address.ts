import type { Destination } from '../../model/destination/destination.js';

/**
 * Names one actor for as long as the shards run. The remainder gives its thread, so routing needs no table.
 * `Accepted` is the table of the mail that the actor takes; without it, only replies can be sent. The fields exist only
 * for the compiler.
 */
export type Address<Accepted = unknown> = number & { readonly idOf: 'actor'; readonly accepts: Accepted };

const THREAD_SLOTS = 64;
export const STORE_THREAD = THREAD_SLOTS - 1;

export function addressOf<Accepted>(thread: number, serial: number): Address<Accepted> {
  // Whoever allocates an address decides which kind of actor is started there.
  return (serial * THREAD_SLOTS + thread) as Address<Accepted>;
}

export function threadOf(address: Address): number {
  return address % THREAD_SLOTS;
}

/** A shard gives out the even serials from here on, and the registry the odd ones, so neither asks the other. */
export const FIRST_SHARD_SERIAL = 2;
export const FIRST_REGISTRY_SERIAL = 5;

/** Spreads names evenly, by their FNV-1a hash. */
export function shardFor(destination: Destination, shardCount: number): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < destination.length; index++) {
    hash = Math.imul(hash ^ destination.charCodeAt(index), 0x01000193);
  }
  return (hash >>> 0) % shardCount;
}
