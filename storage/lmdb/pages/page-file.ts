import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { messageOf } from '../../../model/errors.js';
import {
  HEADER_BYTES,
  META_BYTES,
  META_PAGES,
  numberOf,
  PAGE_SIZES,
  DamagedPageError,
  parseMeta,
  parseTreePage,
  type Branch,
  type Leaf,
  type Meta,
  type OverflowRun,
} from './layout.js';

/** How many page headers are sampled to infer the page size, when no meta page gives it. */
const SIZE_SAMPLES = 64;

/** The last commit, as far as the meta pages tell. */
export type Head =
  | { readonly meta: Meta; readonly problem: null }
  /** The most plausible meta page, if any, which may not belong to the last commit. */
  | { readonly meta: Meta | null; readonly problem: string };

/** A data file as it is at one moment, read with plain system calls, so that no damage can end the process. */
export class PageFile {
  readonly bytes: number;
  readonly pageBytes: number;
  readonly pageCount: number;
  readonly head: Head;
  bytesRead = 0;

  private constructor(private readonly file: number) {
    this.bytes = fstatSync(file).size;
    const first = this.metaAt(0, 0);
    const second = PAGE_SIZES.map((size) => this.metaAt(size, 1)).find((meta, i) => meta?.pageBytes === PAGE_SIZES[i]);
    this.pageBytes = second?.pageBytes ?? first?.pageBytes ?? this.guessPageBytes();
    this.pageCount = Math.floor(this.bytes / this.pageBytes);
    this.head = this.chooseHead(first?.pageBytes === this.pageBytes ? first : null, second ?? null);
  }

  /** The file must not be written while `use` runs. */
  static use<Result>(path: string, use: (file: PageFile) => Result): Result {
    const file = openSync(path, 'r');
    try {
      return use(new PageFile(file));
    } finally {
      closeSync(file);
    }
  }

  /** Like `run`, throws a `DamagedPageError` if the page cannot be read at all. */
  treePage(number: number, presumed: 'leaf' | 'branch' | null): Leaf | Branch {
    return parseTreePage(this.read(number, this.pageBytes), number, presumed);
  }

  /** Reads an overflow run, including its header. */
  run({ page, bytes }: OverflowRun): Buffer {
    return this.read(page, HEADER_BYTES + bytes);
  }

  private read(number: number, length: number): Buffer {
    if (number < META_PAGES) throw new DamagedPageError('is no page of records');
    const start = number * this.pageBytes;
    if (start + length > this.bytes)
      throw new DamagedPageError('lies beyond the end of the file, which may have been truncated');
    return this.readAt(start, length);
  }

  private readAt(start: number, length: number): Buffer {
    const bytes = Buffer.allocUnsafe(length);
    this.bytesRead += length;
    try {
      return bytes.subarray(0, readSync(this.file, bytes, 0, length, start));
    } catch (error) {
      throw new DamagedPageError(`cannot be read: ${messageOf(error)}`, { cause: error });
    }
  }

  private metaAt(start: number, number: number): Meta | null {
    return unlessPageDamaged(() => parseMeta(this.readAt(start, META_BYTES), number));
  }

  private chooseHead(first: Meta | null, second: Meta | null): Head {
    if (first === null && second === null) return { meta: null, problem: 'is not an LMDB file, or has lost its head' };
    if (first === null || second === null) {
      return { meta: first ?? second, problem: `has a damaged head: page ${first === null ? 0 : 1} is no meta page` };
    }
    const [older, newer] = first.transaction < second.transaction ? [first, second] : [second, first];
    // A new or a compacted file has had only one commit.
    if (older.transaction === 0 && older.main.root === null) return { meta: newer, problem: null };
    // A damaged transaction number would silently roll back the last commit, so the root pages confirm the order.
    const isInOrder = this.transactionOfRoot(older) <= (this.transactionOfRoot(newer) || Infinity);
    if (isInOrder && newer.transaction === older.transaction + 1) return { meta: newer, problem: null };
    const meta = this.transactionOfRoot(older) > this.transactionOfRoot(newer) ? older : newer;
    return { meta, problem: 'has a damaged head: its meta pages disagree on which commit was the last' };
  }

  private transactionOfRoot({ main: { root } }: Meta): number {
    const page = root === null ? null : unlessPageDamaged(() => this.treePage(root, null));
    return page?.fault === null ? page.transaction : 0;
  }

  private guessPageBytes(): number {
    const numbers = Array.from({ length: SIZE_SAMPLES }, (_, index) => META_PAGES + index);
    const fits = (size: number, number: number): boolean =>
      (number + 1) * size <= this.bytes &&
      unlessPageDamaged(() => numberOf(this.readAt(number * size, HEADER_BYTES))) === number;
    return PAGE_SIZES.find((size) => numbers.some((number) => fits(size, number))) ?? Math.min(...PAGE_SIZES);
  }
}

export function unlessPageDamaged<Result>(read: () => Result): Result | null {
  try {
    return read();
  } catch (error) {
    if (error instanceof DamagedPageError) return null;
    throw error;
  }
}
