// How LMDB lays out its file (data version 2, 64 bits, little-endian), after `mdb.c` in the pinned lmdb package.
// LMDB trusts its pages, and a damaged one ends the process. Nothing here trusts a byte.

export const HEADER_BYTES = 24;
const Header = { number: 0, transaction: 8, flags: 18, lower: 20, upper: 22, overflowPages: 20 } as const;
const PageType = { branch: 0x01, leaf: 0x02, overflow: 0x04, meta: 0x08 } as const;
/** Flags that only matter in memory, and may reach the disk all the same. */
const TRANSIENT_FLAGS = 0xa000;

const NODE_BYTES = 8;
const Node = { size: 0, flags: 4, keyBytes: 6 } as const;
const IN_OVERFLOW = 0x01;
const REFERENCE_BYTES = 24;
const Reference = { page: 0, transaction: 8, pages: 16 } as const;

export const META_PAGES = 2;
export const META_BYTES = 168;
const MetaField = {
  magic: 24,
  version: 28,
  mapBytes: 40,
  free: 48,
  main: 96,
  lastPage: 144,
  transaction: 152,
} as const;
const TreeField = { pageBytes: 0, flags: 4, depth: 6, entries: 32, root: 40 } as const;
/** The flags that change how a tree is read: its kinds of keys and values, and encryption. */
const FORMAT_FLAGS = 0x207e;
const INTEGER_KEYS = 0x08;
const MAGIC = 0xbeefc0de;
const DATA_VERSION = 2;
export const PAGE_SIZES = [4096, 8192, 16_384, 32_768, 65_536];

/** The message describes the damage, and is worded to follow "page 7". */
export class DamagedPageError extends Error {}

export interface Tree {
  /** Null if the tree is empty. */
  readonly root: number | null;
  readonly depth: number;
}

/** The meta page of one commit. The file keeps the meta pages of the last two commits. */
export interface Meta {
  readonly pageBytes: number;
  readonly transaction: number;
  readonly lastPage: number;
  readonly main: Tree;
  readonly records: number;
  /** The tree that lists the free pages. */
  readonly free: Tree;
}

export interface OverflowRun {
  readonly page: number;
  readonly transaction: number;
  readonly pages: number;
  readonly bytes: number;
}

export interface LeafNode {
  readonly key: Buffer;
  readonly value: Buffer | OverflowRun;
}

export interface BranchNode {
  /** The lowest key that the child may have. The first node's key has no meaning. */
  readonly key: Buffer;
  readonly child: number;
}

export interface Leaf {
  readonly type: 'leaf';
  readonly transaction: number;
  /** The nodes that lie within the page. */
  readonly nodes: readonly LeafNode[];
  /** The damage that makes the page unsafe for LMDB, or null. */
  readonly fault: string | null;
}

export interface Branch extends Omit<Leaf, 'type' | 'nodes'> {
  readonly type: 'branch';
  readonly nodes: readonly BranchNode[];
}

/** Inexact above 2^53, which only damage gives. */
export function readWord(bytes: Buffer, offset: number): number {
  return bytes.readUInt32LE(offset) + bytes.readInt32LE(offset + 4) * 2 ** 32;
}

/** Returns null unless the bytes are a plausible meta page with this number. */
export function parseMeta(page: Buffer, number: number): Meta | null {
  if (page.length < META_BYTES || typeOf(page) !== PageType.meta) return null;
  if (page.readUInt32LE(MetaField.magic) !== MAGIC || page.readUInt16LE(MetaField.version) !== DATA_VERSION)
    return null;
  const pageBytes = page.readUInt32LE(MetaField.free + TreeField.pageBytes);
  const transaction = readWord(page, MetaField.transaction);
  const lastPage = readWord(page, MetaField.lastPage);
  const mapBytes = readWord(page, MetaField.mapBytes);
  const isPlausible =
    PAGE_SIZES.includes(pageBytes) &&
    page.readUInt16LE(MetaField.main + TreeField.flags) === 0 &&
    (page.readUInt16LE(MetaField.free + TreeField.flags) & FORMAT_FLAGS) === INTEGER_KEYS &&
    (transaction === 0 || transaction % META_PAGES === number) &&
    lastPage > 0 &&
    lastPage * pageBytes <= mapBytes;
  if (!isPlausible) return null;
  const [main, free] = [parseTree(page, MetaField.main), parseTree(page, MetaField.free)];
  return { pageBytes, transaction, lastPage, main, records: readWord(page, MetaField.main + TreeField.entries), free };
}

function parseTree(page: Buffer, offset: number): Tree {
  const root = readWord(page, offset + TreeField.root);
  return {
    root: root === -1 ? null : root,
    depth: page.readUInt16LE(offset + TreeField.depth),
  };
}

export function numberOf(page: Buffer): number {
  return readWord(page, Header.number);
}

function typeOf(page: Buffer): number {
  return page.readUInt16LE(Header.flags) & ~TRANSIENT_FLAGS;
}

/** A page with a damaged type is parsed as `presumed`, since its records may still be intact. */
export function parseTreePage(page: Buffer, number: number, presumed: 'leaf' | 'branch' | null): Leaf | Branch {
  const stated = typeOf(page) === PageType.leaf ? 'leaf' : typeOf(page) === PageType.branch ? 'branch' : null;
  const type = presumed ?? stated;
  if (numberOf(page) !== number && page.every((byte) => byte === 0)) throw new DamagedPageError('holds only zeros');
  if (type === null) throw new DamagedPageError('has a damaged header');

  const lower = page.readUInt16LE(Header.lower);
  const upper = page.readUInt16LE(Header.upper);
  const leaves: LeafNode[] = [];
  const branches: BranchNode[] = [];
  let isWhole = lower > 0 && lower % 2 === 0 && lower <= upper;
  let nodeBytes = 0;
  for (let slot = HEADER_BYTES; slot + 2 <= Math.min(HEADER_BYTES + lower, page.length); slot += 2) {
    const start = HEADER_BYTES + page.readUInt16LE(slot);
    const end = type === 'leaf' ? addLeafNode(page, start, leaves) : addBranchNode(page, start, branches);
    if (end === null || start < HEADER_BYTES + upper) isWhole = false;
    else nodeBytes += end - start + ((end - start) % 2);
  }
  // LMDB leaves no gaps between nodes.
  isWhole &&= HEADER_BYTES + upper + nodeBytes === page.length;

  const hasHeader = numberOf(page) === number && stated === type;
  const fault = !hasHeader ? 'has a damaged header' : isWhole ? null : 'has a damaged table of contents';
  const transaction = readWord(page, Header.transaction);
  return type === 'leaf' ? { type, transaction, nodes: leaves, fault } : { type, transaction, nodes: branches, fault };
}

/** Like `addLeafNode`, returns the offset of the node's end, or null if the node overruns the page. */
function addBranchNode(page: Buffer, start: number, nodes: BranchNode[]): number | null {
  const key = keyAt(page, start);
  if (key === null) return null;
  nodes.push({ key, child: page.readUIntLE(start, 6) });
  return start + NODE_BYTES + key.length;
}

function addLeafNode(page: Buffer, start: number, nodes: LeafNode[]): number | null {
  const key = keyAt(page, start);
  if (key === null) return null;
  const bytes = page.readUInt32LE(start + Node.size);
  const flags = page.readUInt16LE(start + Node.flags);
  const data = start + NODE_BYTES + key.length;
  const end = data + (flags === IN_OVERFLOW ? REFERENCE_BYTES : bytes);
  if (flags > IN_OVERFLOW || end > page.length) return null;
  nodes.push({ key, value: flags === IN_OVERFLOW ? parseReference(page, data, bytes) : page.subarray(data, end) });
  return end;
}

function keyAt(page: Buffer, start: number): Buffer | null {
  if (start + NODE_BYTES > page.length) return null;
  const end = start + NODE_BYTES + page.readUInt16LE(start + Node.keyBytes);
  return end > page.length ? null : page.subarray(start + NODE_BYTES, end);
}

function parseReference(page: Buffer, offset: number, bytes: number): OverflowRun {
  return {
    page: readWord(page, offset + Reference.page),
    transaction: readWord(page, offset + Reference.transaction),
    pages: readWord(page, offset + Reference.pages),
    bytes,
  };
}

/** Whether the header is a valid first page of the overflow run. */
export function beginsRun(header: Buffer, run: OverflowRun, lastTransaction: number): boolean {
  return (
    numberOf(header) === run.page &&
    typeOf(header) === PageType.overflow &&
    header.readUInt32LE(Header.overflowPages) === run.pages &&
    isCommittedTransaction(readWord(header, Header.transaction), lastTransaction) &&
    isCommittedTransaction(run.transaction, lastTransaction)
  );
}

/** LMDB would take a page of a later transaction for one of its own, and write into the read-only map. */
export function isCommittedTransaction(transaction: number, lastTransaction: number): boolean {
  return transaction >= 0 && transaction <= lastTransaction;
}
