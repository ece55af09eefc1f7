import { getSystemErrorMap } from 'node:util';
import { STORE_THREAD } from '../../actors/system/address.js';
import type { DiskUsage } from '../../actors/system/usage-context.js';
import type { DiskRoom } from '../../model/store/disk-room.js';

const Gauge = {
  memory: 0,
  disk: 1,
  unwritten: 2,
  failing: 3,
  reserve: 4,
  storeRoom: 5,
  tempRoom: 6,
  frames: 7,
} as const;
type GaugeName = Exclude<keyof typeof Gauge, 'failing'>;

/** Each thread's gauges have a cache line to themselves. */
const WORDS_PER_THREAD = 32;
/** In units of this size, a 32-bit word counts up to 4 TB. */
const BYTES_PER_UNIT = 1024;
const MAX_UNITS = 2 ** 32 - 1;

export function createGauges(): SharedArrayBuffer {
  return new SharedArrayBuffer((STORE_THREAD + 1) * WORDS_PER_THREAD * Uint32Array.BYTES_PER_ELEMENT);
}

/** One thread's view of the usage gauges. Each gauge has one writer, and the broker's usage is their sum. */
export class UsageGauges implements DiskUsage {
  private readonly words: Uint32Array;
  private readonly shards: readonly number[];

  constructor(
    memory: SharedArrayBuffer,
    threads: readonly number[],
    private readonly thread: number,
  ) {
    this.words = new Uint32Array(memory);
    this.shards = threads.filter((other) => other !== STORE_THREAD);
  }

  get storeBytes(): number {
    return this.read(STORE_THREAD, Gauge.disk);
  }

  get tempBytes(): number {
    return this.sum(Gauge.disk);
  }

  get unwrittenBytes(): number {
    return this.sum(Gauge.unwritten);
  }

  get tempFailure(): string | null {
    for (const shard of this.shards) {
      const errno = Atomics.load(this.words, shard * WORDS_PER_THREAD + Gauge.failing);
      if (errno !== 0) return describeErrno(-errno);
    }
    return null;
  }

  get room(): DiskRoom {
    return {
      reserveBytes: this.read(STORE_THREAD, Gauge.reserve),
      storeBytes: this.read(STORE_THREAD, Gauge.storeRoom),
      tempBytes: this.read(STORE_THREAD, Gauge.tempRoom),
    };
  }

  get frameBytes(): number {
    return this.sum(Gauge.frames);
  }

  get otherShardsMemoryBytes(): number {
    return this.sum(Gauge.memory) - this.read(this.thread, Gauge.memory);
  }

  /** `disk` is the store's live data for the store thread, and a shard's overflow files for a shard. */
  publish(gauge: GaugeName, bytes: number): void {
    const units = Math.min(MAX_UNITS, Math.ceil(bytes / BYTES_PER_UNIT));
    Atomics.store(this.words, this.thread * WORDS_PER_THREAD + Gauge[gauge], units);
  }

  /** `errno` is negative, as libuv has it, or 0 when this shard's overflow files can be written. */
  publishFailure(errno: number): void {
    Atomics.store(this.words, this.thread * WORDS_PER_THREAD + Gauge.failing, -errno);
  }

  /** Only the store thread publishes the disk's room. */
  publishRoom({ reserveBytes, storeBytes, tempBytes }: DiskRoom): void {
    this.publish('reserve', reserveBytes);
    this.publish('storeRoom', storeBytes);
    this.publish('tempRoom', tempBytes);
  }

  private sum(gauge: number): number {
    let bytes = 0;
    for (const shard of this.shards) bytes += this.read(shard, gauge);
    return bytes;
  }

  private read(thread: number, gauge: number): number {
    return Atomics.load(this.words, thread * WORDS_PER_THREAD + gauge) * BYTES_PER_UNIT;
  }
}

let systemErrors: Map<number, [name: string, meaning: string]> | undefined;

function describeErrno(errno: number): string {
  return (systemErrors ??= getSystemErrorMap()).get(errno)?.join(': ') ?? `error ${-errno}`;
}
