import { ActorSystem } from '../../actors/actor-system.js';
import { STORE_THREAD, threadOf, type Address } from '../../actors/system/address.js';
import type { Clock } from '../../model/support/clock.js';
import type { Mail, MailOf } from '../../actors/system/mail.js';
import { UNLIMITED_DISK_ROOM } from '../../model/store/disk-room.js';
import type { Bounds } from '../../model/limits.js';
import type { Log } from '../../model/support/log.js';
import type { DiskLimit, Settings, UsageLimits } from '../../model/settings/settings.js';
import { MemoryOverflow } from '../../storage/memory/memory-overflow.js';
import type { Store } from '../../storage/store.js';
import { packBatch, unpackBatch } from '../../workers/ipc/mail-codec.js';
import { OverflowStage } from '../../workers/shard/overflow-stage.js';
import { StoreStage } from '../../workers/store/store-stage.js';
import { OVERFLOW, type OverflowMail } from '../../actors/system/overflow-mail.js';
import type { DiskUsage } from '../../actors/system/usage-context.js';

export interface InThreadStagesOptions {
  readonly settings: Settings;
  readonly brokerId: string;
  readonly shardCount: number;
  readonly bounds?: Partial<Bounds>;
  readonly store: Store;
  readonly clock: Clock;
  /** Times how long a write may linger. */
  readonly storeClock: Clock;
  readonly log: Log;
  /** Stands for the ring between two threads: `deliver` has to get its records, in order. */
  readonly transfer: (fromThread: number, toThread: number, record: Buffer) => void;
  /** A shard has work. */
  readonly wake: () => void;
}

/** The shards' actors, the store and overflow in memory, all on the caller's thread. The caller says what runs when. */
export class InThreadStages {
  readonly systems: readonly ActorSystem[];
  /** Shared by the shards. */
  readonly overflow = new MemoryOverflow();
  private readonly overflowStage = new OverflowStage(this.overflow, (to, mail) =>
    this.transmit(threadOf(OVERFLOW), to, mail),
  );
  private readonly storeStage: StoreStage;

  constructor(private readonly plan: InThreadStagesOptions) {
    const { settings, brokerId, shardCount, store, clock, storeClock, log, wake } = plan;
    const { overflow } = this;
    this.storeStage = new StoreStage(store, {
      ...storeClock,
      log,
      send: (to, mail) => this.transmit(STORE_THREAD, to, mail),
      exchangeMail: () => {},
    });
    const disk: DiskUsage = {
      get storeBytes() {
        return store.liveBytes;
      },
      get tempBytes() {
        return overflow.usedBytes;
      },
      unwrittenBytes: 0,
      tempFailure: null,
      room: UNLIMITED_DISK_ROOM,
    };
    this.systems = Array.from({ length: shardCount }, (_, shard) => {
      return new ActorSystem({
        ...clock,
        log,
        shard,
        shardCount,
        settings,
        limits: limitsOf(settings),
        bounds: plan.bounds,
        disk,
        brokerId,
        transmit: (to, mail) => this.transmit(shard, to, mail),
        wake,
        bytesElsewhere: () => this.memoryBytes - (this.systems[shard]?.memory.bytes ?? 0),
      });
    });
  }

  get memoryBytes(): number {
    return this.systems.reduce((sum, system) => sum + system.memory.bytes, 0);
  }

  deliver(record: Buffer): void {
    unpackBatch(record, (to, mail) => {
      if (threadOf(to) === STORE_THREAD) this.storeStage.receive(mail);
      else this.systems[threadOf(to)]?.send(to, mail);
    });
  }

  /** Resolves when the store and the overflow have done what is due. It takes only microtasks. */
  async runStorage(): Promise<void> {
    await this.storeStage.run();
    await this.overflowStage.answered;
  }

  private transmit(from: number, to: Address, mail: Mail): void {
    // The type of the address has limited what is sent to it.
    if (to === OVERFLOW) return this.overflowStage.receive(mail as MailOf<OverflowMail>);
    this.plan.transfer(from, threadOf(to), Buffer.from(packBatch([{ to, mail }])));
  }
}

/** There is no disk, so a share of one is no limit. */
function limitsOf({ systemUsage }: Settings): UsageLimits {
  const bytesOf = (limit: DiskLimit): number => ('bytes' in limit ? limit.bytes : Infinity);
  return { memory: systemUsage.memoryLimitBytes, store: bytesOf(systemUsage.store), temp: bytesOf(systemUsage.temp) };
}
