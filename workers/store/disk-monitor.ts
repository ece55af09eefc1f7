import { UNLIMITED_DISK_ROOM, type DiskRoom } from '../../model/store/disk-room.js';
import type { Log } from '../../model/support/log.js';
import type { Store } from '../../storage/store.js';
import type { UsageGauges } from '../ipc/usage-gauges.js';

/** The disk is polled, because other programs fill and free it without notice. */
const INTERVAL_MS = 250;
/** The interval while nothing is written and the disk has room. Polling is most of an idle broker's work. */
const IDLE_INTERVAL_MS = 1000;
/**
 * Measuring after this much growth blocks sends before the store must refuse them, if another program fills the disk.
 */
const MAX_UNMEASURED_BYTES = 1024 * 1024;
/** Recovery is logged only after this long, because a nearly full disk may gain and lose room with each commit. */
const RECOVERY_LOG_DELAY_MS = 5000;

/** Publishes the disk's free room to the shards, and logs when there is none. It runs on the store thread. */
export class DiskMonitor {
  private room: DiskRoom = UNLIMITED_DISK_ROOM;
  private measuredLiveBytes = 0;
  private lastFullAt: number | null = null;
  private timer = setTimeout(() => this.poll(0), INTERVAL_MS);

  constructor(
    private readonly store: Store,
    private readonly gauges: UsageGauges,
    private readonly log: Log,
  ) {
    this.measure();
  }

  /** Called before a commit is confirmed, so that the next sends are checked against the room that remains. */
  afterWork(): void {
    const change = this.store.liveBytes - this.measuredLiveBytes;
    if (change > MAX_UNMEASURED_BYTES || Math.abs(change) > this.room.storeBytes / 16) this.measure();
  }

  stop(): void {
    clearTimeout(this.timer);
  }

  private poll(usedBefore: number): void {
    this.measure();
    const used = this.store.liveBytes + this.gauges.tempBytes;
    const isIdle = used === usedBefore && this.lastFullAt === null && this.room.tempBytes > 0;
    this.timer = setTimeout(() => this.poll(used), isIdle ? IDLE_INTERVAL_MS : INTERVAL_MS);
  }

  private measure(): void {
    const { store, gauges } = this;
    this.measuredLiveBytes = store.liveBytes;
    try {
      this.room = store.measureRoom?.(gauges.tempBytes - gauges.unwrittenBytes) ?? UNLIMITED_DISK_ROOM;
    } catch {
      // The last figures are kept. A disk that cannot be measured fails the next commit, which reports the cause.
    }
    gauges.publishRoom(this.room);
    // Maintenance frees a deleted subscription's messages, and no mail may follow that would publish the new usage.
    gauges.publish('disk', store.liveBytes);
    if (this.room.storeBytes === 0) {
      const { reserveBytes } = this.room;
      if (this.lastFullAt === null) this.log('warn', 'The disk of the data folder is nearly full', { reserveBytes });
      this.lastFullAt = performance.now();
    } else if (this.lastFullAt !== null && performance.now() - this.lastFullAt >= RECOVERY_LOG_DELAY_MS) {
      this.lastFullAt = null;
      this.log('info', 'The store has room on its disk again');
    }
  }
}
