import { UNLIMITED_DISK_ROOM, type DiskRoom } from '../../model/store/disk-room.js';
import type { Log } from '../../model/support/log.js';
import type { Store } from '../../storage/store.js';
import type { UsageGauges } from '../ipc/usage-gauges.js';

/** Other programs fill and free the disk without telling anybody. */
const INTERVAL_MS = 250;
/** While nothing is written and there is room. Looking is most of what an idle broker does. */
const RESTING_INTERVAL_MS = 1000;
/** So that, when another program has filled the disk, sends are held back before the store has to refuse them. */
const MAX_UNMEASURED_BYTES = 1024 * 1024;
/** The room comes and goes with each commit while consumers and producers keep pace on a full disk. */
const QUIET_MS = 5000;

/** On the store's thread. Tells the shards how much room the disk has, and the log when it has none. */
export class DiskMonitor {
  private room: DiskRoom = UNLIMITED_DISK_ROOM;
  private liveBytesThen = 0;
  private lastFullAt: number | null = null;
  private timer = setTimeout(() => this.look(0), INTERVAL_MS);

  constructor(
    private readonly store: Store,
    private readonly gauges: UsageGauges,
    private readonly log: Log,
  ) {
    this.measure();
  }

  /** Before a commit is confirmed, so that the next sends meet what it has left. */
  afterWork(): void {
    const change = this.store.liveBytes - this.liveBytesThen;
    if (change > MAX_UNMEASURED_BYTES || Math.abs(change) > this.room.storeBytes / 16) this.measure();
  }

  stop(): void {
    clearTimeout(this.timer);
  }

  private look(usedBefore: number): void {
    this.measure();
    const used = this.store.liveBytes + this.gauges.tempBytes;
    const isResting = used === usedBefore && this.lastFullAt === null && this.room.tempBytes > 0;
    this.timer = setTimeout(() => this.look(used), isResting ? RESTING_INTERVAL_MS : INTERVAL_MS);
  }

  private measure(): void {
    const { store, gauges } = this;
    this.liveBytesThen = store.liveBytes;
    try {
      this.room = store.measureRoom?.(gauges.tempBytes - gauges.unwrittenBytes) ?? UNLIMITED_DISK_ROOM;
    } catch {
      // The last figures stand. A disk that cannot even be measured fails the next commit, which says why.
    }
    gauges.publishRoom(this.room);
    // Maintenance frees a deleted subscription's messages, and no mail may follow that would publish the new usage.
    gauges.publish('disk', store.liveBytes);
    if (this.room.storeBytes === 0) {
      const { reserveBytes } = this.room;
      if (this.lastFullAt === null) this.log('warn', 'The disk of the data folder is nearly full', { reserveBytes });
      this.lastFullAt = performance.now();
    } else if (this.lastFullAt !== null && performance.now() - this.lastFullAt >= QUIET_MS) {
      this.lastFullAt = null;
      this.log('info', 'The store has room on its disk again');
    }
  }
}
