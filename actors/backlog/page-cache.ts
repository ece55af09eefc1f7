import { SequenceList } from '../../model/sequence-list.js';
import type { MemoryUsage } from '../system/memory-usage.js';
import type { Entry } from './entry.js';
import type { Headroom } from './headroom.js';

export const PAGE_MESSAGES = 1024;
/** For each backlog, in message sizes. */
const CACHE_BYTES = 8 * 1024 * 1024;
/** What a page counts for by itself, so that empty ones are bounded too. */
const PAGE_OVERHEAD_BYTES = 1024;

/** Has every waiting message of one lane from position `from` to position `to`. */
export class CachedPage {
  readonly entries = new SequenceList<Entry>();

  constructor(
    readonly from: number,
    public to: number,
    /** Its lane's pages, by position. */
    readonly siblings: CachedPage[],
  ) {}
}

/** Bounds what one backlog keeps in memory of its messages on disk. The least recently used pages go first. */
export class PageCache {
  /** Set by each use, for whoever wants to know whether the cache is worth keeping. */
  wasUsed = false;
  private bytes = 0;
  private readonly byUse = new Set<CachedPage>();
  /** For each track, the page that it used last. */
  private readonly current = new Map<CachedPage[], CachedPage>();
  private lastUsed: CachedPage | null = null;

  constructor(
    private readonly memory: MemoryUsage,
    private readonly headroom: Headroom,
  ) {}

  get isEmpty(): boolean {
    return this.byUse.size === 0;
  }

  get messageCount(): number {
    let count = 0;
    for (const { entries } of this.byUse) count += entries.size;
    return count;
  }

  hasRoomFor(bytes: number): boolean {
    return (this.headroom.keepsAll || this.bytes < CACHE_BYTES) && this.headroom.fits(bytes);
  }

  open(from: number, to: number, siblings: CachedPage[]): CachedPage {
    const page = new CachedPage(from, to, siblings);
    siblings.splice(siblings.findLastIndex((other) => other.from < from) + 1, 0, page);
    this.bytes += PAGE_OVERHEAD_BYTES;
    this.use(page);
    return page;
  }

  use(page: CachedPage): void {
    this.wasUsed = true;
    if (page === this.lastUsed) return;
    this.byUse.delete(page);
    this.byUse.add(page);
    this.current.set(page.siblings, page);
    this.lastUsed = page;
  }

  add(page: CachedPage, entry: Entry): void {
    page.entries.push(entry.key, entry);
    this.bytes += entry.message.size;
    this.memory.hold(entry.message, this.headroom.account);
  }

  /** The message stays in memory: whoever takes it releases it. */
  take(page: CachedPage, entry: Entry): void {
    page.entries.remove(entry.key);
    this.bytes -= entry.message.size;
  }

  drop(page: CachedPage): void {
    for (const { message } of page.entries.takeAll()) {
      this.bytes -= message.size;
      this.memory.release(message);
    }
    this.bytes -= PAGE_OVERHEAD_BYTES;
    this.byUse.delete(page);
    page.siblings.splice(page.siblings.indexOf(page), 1);
  }

  /**
   * Goes well below the limit, so that new messages find room again afterwards. The other tracks keep the page that
   * they are at: a reader may need all their heads at once, and would otherwise load them in turn for ever.
   */
  makeRoom(forTrack: CachedPage[]): void {
    const { pageBytes } = this.headroom;
    if (this.hasRoomFor(pageBytes)) return;
    const target = this.headroom.fits(pageBytes) ? CACHE_BYTES / 2 : 0;
    for (const page of this.byUse) {
      if (this.bytes <= target) return;
      if (page.siblings === forTrack || this.current.get(page.siblings) !== page) this.drop(page);
    }
  }

  clear(): void {
    for (const page of this.byUse) this.drop(page);
  }
}
