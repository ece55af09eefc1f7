import type { Clock } from '../../model/support/clock.js';
import type { Destination } from '../../model/destination/destination.js';
import type { DiskRoom } from '../../model/store/disk-room.js';
import type { Envelope } from '../../model/message/envelope.js';
import type { Bounds } from '../../model/limits.js';
import type { Log } from '../../model/support/log.js';
import type { Settings, UsageLimits } from '../../model/settings/settings.js';
import type { DestinationAdvisories } from '../advisories/destination-advisories.js';
import type { AdvisoryPublisher } from '../advisories/advisory-publisher.js';
import type { BacklogServices } from '../backlog/backlog-services.js';
import type { DeadLetterServices } from '../dead-letters/dead-letter-services.js';
import type { Forwarding } from '../routing/forwarding.js';
import type { DropLog } from '../statistics/drop-log.js';
import type { ShardCounters } from '../statistics/shard-counters.js';
import type { Actor } from './actor.js';
import type { Address } from './address.js';
import type { IdleSweeper } from './idle-sweeper.js';
import type { Mail, Route } from './mail.js';
import type { MemoryUsage } from './memory-usage.js';
import type { Pacer } from './pacer.js';
import type { Report } from './reports.js';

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
  /** The system's error, while overflow files cannot be written. */
  readonly tempFailure: string | null;
  readonly room: DiskRoom;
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
  readonly forwarding: Forwarding;
  readonly advisories: AdvisoryPublisher;
  readonly destinationAdvisories: DestinationAdvisories;
  readonly counters: ShardCounters;
  readonly dropLog: DropLog;
  /** Where clients reach the broker, as `tcp://host:port` and the like. */
  readonly uris: readonly string[];
  readonly limits: UsageLimits;
  readonly bounds: Bounds;
  readonly pacer: Pacer;
  readonly memory: MemoryUsage;
  readonly disk: DiskUsage;
  readonly backlogs: BacklogServices;
  readonly deadLetters: DeadLetterServices;
  readonly idleReview: IdleSweeper;
  readonly log: Log;

  /** Mail from one actor to another arrives in order. */
  send(to: Address, mail: Mail): void;
  flushLater(flushable: Flushable): void;
  /** A number that nothing else in the broker has, and that is an address on this shard. */
  newAddress(): Address;
  /** For a message that the broker makes. */
  newMessageId(): Pick<Envelope, 'producerId' | 'sequence'>;
  /** What these actors of this shard say of themselves, or all of them. */
  reports(addresses?: readonly Address[]): Report[];
  /** For a scan in steps: each actor that exists now is asked when it is reached, even if it has gone by then. */
  eachReport(): Iterable<Report | null>;
  spawn(actor: Actor): void;
  /** From now on the actor gets only the replies that it awaits. After the last, it is gone and `then` is called. */
  retire(actor: Actor, then?: () => void): void;
}
