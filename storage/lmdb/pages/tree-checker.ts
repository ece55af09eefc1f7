import { checkedRecord, decodeKey, type IntactRecord } from '../../records/intact-record.js';
import { describeKey, KEY_BYTES, type Key } from '../../records/keys.js';
import { DATA_FILE } from '../files.js';
import { beginsRun, HEADER_BYTES, META_PAGES, readWord, type LeafNode, type Meta } from './layout.js';
import { unlessPageDamaged, type PageFile } from './page-file.js';
import { PageSet } from './page-set.js';
import { LOWEST_KEY, sortKeyOf, walkTree, type SortKey, type WalkedPage } from './tree-walk.js';

const WORD_BYTES = 8;

export interface Damage {
  /** A sentence that starts in lower case. */
  readonly problem: string;
  /** Set if only this record's bytes are damaged, which cannot crash LMDB. */
  readonly record?: Key;
}

/** Returns null unless the record passes its checksum. */
export function intactRecord(file: PageFile, { key, value }: LeafNode): IntactRecord | null {
  const bytes = Buffer.isBuffer(value) ? value : unlessPageDamaged(() => file.run(value).subarray(HEADER_BYTES));
  return bytes && checkedRecord(key, bytes);
}

/** Checks the pages of one commit, and the records in them. */
export class TreeChecker {
  readonly free: PageSet;
  /** The pages visited so far, and the free pages. */
  private readonly claimed: PageSet;

  constructor(
    private readonly file: PageFile,
    private readonly meta: Meta,
    private readonly report: (damage: Damage) => void,
  ) {
    this.free = new PageSet(file.pageCount);
    this.claimed = new PageSet(file.pageCount);
  }

  /** Call this before `leaves`, so that a page which is both free and in use is found. */
  checkFreeList(): void {
    const { meta } = this;
    const sortKey = (key: Buffer): SortKey => sortKeyOf(Buffer.from(key).reverse());
    for (const walked of walkTree(this.file, { tree: meta.free, limits: meta, sortKey })) {
      for (const node of this.nodesOf(walked)) {
        const list = this.valueOf(node);
        if (list && !this.addFreePages(list)) this.fault(walked.number, 'has a damaged list of free pages');
      }
    }
  }

  /** Yields, leaf by leaf, the intact records and the key at which the next leaf begins. */
  *leaves(from: SortKey = LOWEST_KEY): Generator<{ records: IntactRecord[]; next: SortKey }> {
    for (const walked of walkTree(this.file, { tree: this.meta.main, limits: this.meta, from })) {
      const nodes = this.nodesOf(walked);
      if (walked.leaf === null) continue;
      const records = nodes.map((node) => this.recordOf(node, walked)).filter((record) => record !== null);
      yield { records, next: walked.high };
    }
  }

  private nodesOf({ number, leaf, fault }: WalkedPage): readonly LeafNode[] {
    if (fault !== null) this.fault(number, fault);
    else this.claim(number, 1);
    return leaf?.nodes ?? [];
  }

  private recordOf(node: LeafNode, walked: WalkedPage): IntactRecord | null {
    if (walked.fault !== null) return intactRecord(this.file, node);
    if (node.key.length !== KEY_BYTES) return this.fault(walked.number, 'has a key of the wrong length');
    const value = this.valueOf(node);
    if (value === null) return intactRecord(this.file, node);
    const record = checkedRecord(node.key, value);
    if (record !== null) return record;
    const key = decodeKey(node.key);
    this.report({ problem: `${describeKey(key)} fails its checksum`, record: key });
    return null;
  }

  private valueOf({ value }: LeafNode): Buffer | null {
    if (Buffer.isBuffer(value)) return value;
    const { file, meta } = this;
    const fits = HEADER_BYTES + value.bytes <= value.pages * file.pageBytes;
    const run = fits && value.page + value.pages - 1 <= meta.lastPage ? unlessPageDamaged(() => file.run(value)) : null;
    if (run === null || !beginsRun(run, value, meta.transaction)) {
      return this.fault(value.page, 'does not begin the large record that it should');
    }
    this.claim(value.page, value.pages);
    return run.subarray(HEADER_BYTES);
  }

  /**
   * The list is a count of words, and then the words: 0 for nothing, a page number, or a negated length followed by the
   * first page of a run.
   */
  private addFreePages(list: Buffer): boolean {
    const words = Math.floor(list.length / WORD_BYTES);
    const wordAt = (index: number): number => (index < words ? readWord(list, index * WORD_BYTES) : NaN);
    const count = wordAt(0);
    if (!(count >= 0 && count < words)) return false;
    for (let index = 1; index <= count; index++) {
      const word = wordAt(index);
      if (word === 0) continue;
      const [pages, first] = word < 0 ? [-word, wordAt(++index)] : [1, word];
      if (!(first >= META_PAGES && first + pages - 1 <= this.meta.lastPage)) return false;
      this.free.add(first, pages);
      this.claim(first, pages);
    }
    return true;
  }

  private claim(first: number, count: number): void {
    const twice = this.claimed.add(first, count);
    if (twice !== null) this.fault(twice, 'is put to two uses');
  }

  private fault(page: number, fault: string): null {
    this.report({ problem: `page ${page} of ${DATA_FILE} ${fault}` });
    return null;
  }
}
