import type { MemoryUsage } from '../system/memory-usage.js';
import { SequenceList } from '../system/sequence-list.js';
import type { Entry } from './entry.js';

export const PAGE_MESSAGES = 1024;
export const PAGE_BYTES = 1024 * 1024;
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

/** Bounds the stored messages that one backlog keeps in memory, and lets the least recently used pages go first. */
export class PageCache {
  private bytes = 0;
  private readonly byUse = new Set<CachedPage>();
  private lastUsed: CachedPage | null = null;

  constructor(private readonly memory: MemoryUsage) {}

  get hasRoom(): boolean {
    return this.bytes < CACHE_BYTES && !this.memory.isHigh;
  }

  open(from: number, to: number, siblings: CachedPage[]): CachedPage {
    const page = new CachedPage(from, to, siblings);
    siblings.splice(siblings.findLastIndex((other) => other.from < from) + 1, 0, page);
    this.bytes += PAGE_OVERHEAD_BYTES;
    this.use(page);
    return page;
  }

  use(page: CachedPage): void {
    if (page === this.lastUsed) return;
    this.byUse.delete(page);
    this.byUse.add(page);
    this.lastUsed = page;
  }

  add(page: CachedPage, entry: Entry): void {
    page.entries.push(entry.key, entry);
    this.bytes += entry.message.size;
    this.memory.hold(entry.message);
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

  /** Goes well below the limit, so that new messages find room again afterwards. */
  makeRoom(): void {
    if (!this.hasRoom) this.shrinkTo(this.memory.isHigh ? 0 : CACHE_BYTES / 2);
  }

  shrinkTo(bytes: number): void {
    for (const page of this.byUse) {
      if (this.bytes <= bytes) return;
      this.drop(page);
    }
  }
}
