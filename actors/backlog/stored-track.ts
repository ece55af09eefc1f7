import { invariant } from '../../model/errors.js';
import { Message } from '../../model/message.js';
import type { Page } from '../../model/store-operations.js';
import { Entry, LOADING, STORED, trackOf, type Cursor, type Sighting } from './entry.js';
import { PAGE_MESSAGES, type CachedPage, type PageCache } from './page-cache.js';

export type LoadPage = (lane: number, from: number, to: number, then: (page: Page) => void) => void;

/**
 * One lane's messages in the store. Only some pages are in memory: the newest while consumers keep up, and otherwise
 * those at which readers stand. The rest costs nothing but its count.
 */
export class StoredTrack {
  private readonly track: number;
  private readonly pages: CachedPage[] = [];
  /** Rows that are still in the store but no longer wait here, so that loading a page does not bring them back. */
  private readonly taken = new Set<number>();
  /** Nothing waits below this position. */
  private floor = 1;
  private isLoading = false;
  /** A reader has reached the end, so the next arrival is worth keeping in memory. */
  private isTailWanted = false;

  constructor(
    private readonly lane: number,
    /** The last position that the store has told of. No reader goes past it. */
    public last: number,
    private waiting: number,
    private readonly cache: PageCache,
    private readonly loadPage: LoadPage,
  ) {
    this.track = trackOf(lane, STORED);
  }

  append(message: Message, position: number, hasReaders: boolean): void {
    if (this.waiting === 0) this.startAfresh();
    this.isTailWanted &&= hasReaders && this.cache.hasRoom;
    if (this.isTailWanted) {
      const page = this.tailPage();
      page.to = position;
      this.cache.add(page, new Entry(message, this.lane, position, 0, this.track, position));
    }
    this.last = position;
    this.waiting++;
  }

  /** Moves the cursor up to the next waiting message, and starts loading it if need be. */
  peek(cursor: Cursor): Sighting {
    if (this.waiting === 0) return null;
    let position = Math.max(cursor[this.track] ?? 0, this.floor);
    while (position <= this.last) {
      cursor[this.track] = position;
      const page = this.pageFrom(position);
      if (page === undefined || page.from > position) {
        this.load(position, page === undefined ? this.last : page.from - 1);
        return LOADING;
      }
      const entry = page.entries.firstFrom(position);
      if (entry !== undefined) {
        cursor[this.track] = entry.key;
        this.cache.use(page);
        return entry;
      }
      position = page.to + 1;
      this.raiseFloor();
    }
    cursor[this.track] = position;
    if (position === this.last + 1) this.isTailWanted = true;
    return null;
  }

  take(entry: Entry): void {
    const page = this.pageFrom(entry.position);
    invariant(page, 'a stored message is taken from a cached page');
    this.cache.take(page, entry);
    this.taken.add(entry.position);
    this.waiting--;
    if (page.entries.size === 0) this.raiseFloor();
  }

  /** The store has confirmed that these rows are gone. */
  forget(positions: readonly number[]): void {
    for (const position of positions) this.taken.delete(position);
  }

  private startAfresh(): void {
    this.floor = this.last + 1;
    this.raiseFloor();
    this.isTailWanted = true;
  }

  /** Drops the empty pages at the front. Those further on stay: they tell other readers that nothing is there. */
  private raiseFloor(): void {
    for (let page = this.pages[0]; page && page.from <= this.floor && page.entries.size === 0; page = this.pages[0]) {
      this.floor = Math.max(this.floor, page.to + 1);
      this.cache.drop(page);
    }
  }

  /** The page that has this position, or else the next one. */
  private pageFrom(position: number): CachedPage | undefined {
    for (const page of this.pages) if (page.to >= position) return page;
    return undefined;
  }

  private tailPage(): CachedPage {
    const page = this.pages.at(-1);
    if (page?.to === this.last && page.entries.size < PAGE_MESSAGES) return page;
    return this.cache.open(this.last + 1, this.last, this.pages);
  }

  private load(from: number, to: number): void {
    if (this.isLoading) return;
    this.isLoading = true;
    this.loadPage(this.lane, from, to, (loaded) => {
      this.isLoading = false;
      if (loaded.through >= this.floor) this.keep(from, loaded);
    });
  }

  private keep(from: number, { positions, redeliveries, messages, through }: Page): void {
    this.cache.makeRoom();
    const page = this.cache.open(from, through, this.pages);
    for (const [index, packed] of messages.entries()) {
      const position = positions[index] ?? 0;
      if (this.taken.has(position)) continue;
      const entry = new Entry(Message.fromPacked(packed), this.lane, position, 0, this.track, position);
      entry.redeliveries = redeliveries[index] ?? 0;
      this.cache.add(page, entry);
    }
    if (through === this.last) this.isTailWanted = true;
  }
}
