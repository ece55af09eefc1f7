import type { Log } from '../../model/log.js';
import type { Settings, UsageLimits } from '../../model/settings.js';
import type { Actor } from './actor.js';
import type { Address } from './address.js';
import type { Mail, Route } from './mail.js';
import type { MemoryUsage } from './memory-usage.js';
import type { Destination } from '../../model/destination.js';

export interface Timer {
  cancel(): void;
}

export interface Clock {
  now(): number;
  /** A delay of 0 means the next turn, after sockets and other actors have had theirs. */
  after(milliseconds: number, action: () => void): Timer;
}

/** Gathers work while a batch of mail is handled, and does it once at the end. */
export interface Flushable {
  flush(): void;
}

/** The whole broker's, as the threads last reported it. */
export interface DiskUsage {
  readonly storeBytes: number;
  readonly tempBytes: number;
  /** On its way to overflow files. */
  readonly unwrittenBytes: number;
  readonly isTempFailing: boolean;
}

/** All that an actor may touch. */
export interface Context extends Clock {
  readonly settings: Settings;
  /** Differs for each run of the shards, and is part of every id that the broker makes up. */
  readonly brokerId: string;
  readonly shard: number;
  readonly shardCount: number;
  /** This shard's copy of the routing table. */
  readonly routes: ReadonlyMap<Destination, Route>;
  readonly limits: UsageLimits;
  readonly memory: MemoryUsage;
  readonly disk: DiskUsage;
  readonly log: Log;

  /** Mail from one actor to another arrives in order. */
  send(to: Address, mail: Mail): void;
  flushLater(flushable: Flushable): void;
  /** A number that nothing else in the broker has, and that is an address on this shard. */
  newAddress(): Address;
  spawn(actor: Actor): void;
  /** From now on the actor gets only the replies that it awaits. After the last, it is gone and `then` is called. */
  retire(actor: Actor, then?: () => void): void;
}
