import type { Destination } from '../../model/destination/destination.js';

/** Names one actor for as long as the shards run. The remainder gives its thread, so routing needs no table. */
export type Address = number;

const THREAD_SLOTS = 64;
export const STORE_THREAD = THREAD_SLOTS - 1;

export function addressOf(thread: number, serial: number): Address {
  return serial * THREAD_SLOTS + thread;
}

export function threadOf(address: Address): number {
  return address % THREAD_SLOTS;
}

export function shardAgentOf(shard: number): Address {
  return addressOf(shard, 0);
}

export function allShardAgents(shardCount: number): Address[] {
  return Array.from({ length: shardCount }, (_, shard) => shardAgentOf(shard));
}

export const STORE: Address = addressOf(STORE_THREAD, 0);
/** Each shard has overflow files of its own, and this reaches those of the sender's. */
export const OVERFLOW: Address = addressOf(STORE_THREAD - 1, 0);
export const REGISTRY: Address = addressOf(0, 1);
export const SCHEDULER: Address = addressOf(0, 3);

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
