import type { UsageLimits } from '../../model/settings/settings.js';
import type { DiskRoom } from '../../model/store/disk-room.js';
import type { Context } from './context.js';
import type { MemoryUsage } from './memory-usage.js';

/** The whole broker's disk usage, as the threads last reported it. */
export interface DiskUsage {
  readonly storeBytes: number;
  readonly tempBytes: number;
  /** Bytes that are on their way to overflow files. */
  readonly unwrittenBytes: number;
  /** The system's error, while overflow files cannot be written. */
  readonly tempFailure: string | null;
  readonly room: DiskRoom;
}

/** For code that charges memory or checks the usage limits. */
export interface UsageContext extends Context {
  readonly limits: UsageLimits;
  readonly memory: MemoryUsage;
  readonly disk: DiskUsage;
}
