import { isCommittedTransaction, DamagedPageError, type Branch, type Leaf, type Meta, type Tree } from './layout.js';
import type { PageFile } from './page-file.js';

/** A key as text that sorts as the key does. */
export type SortKey = string;
export const LOWEST_KEY: SortKey = '';
export const HIGHEST_KEY: SortKey = '\u0100';

export function sortKeyOf(key: Buffer): SortKey {
  return key.toString('latin1');
}

/** One page of a tree, which has the keys from `low` up to, but not including, `high`. */
export interface WalkedPage {
  readonly number: number;
  readonly low: SortKey;
  readonly high: SortKey;
  /** Null for a branch, and for a page that cannot be read at all. */
  readonly leaf: Leaf | null;
  readonly fault: string | null;
}

export interface WalkOptions {
  readonly tree: Tree;
  readonly limits: Pick<Meta, 'lastPage' | 'transaction'>;
  /** Pages with only lower keys are passed over. */
  readonly from?: SortKey;
  readonly sortKey?: (key: Buffer) => SortKey;
}

/** Visits the pages in key order. Skips the children of a damaged page, and continues with its siblings. */
export function* walkTree(file: PageFile, walk: WalkOptions): Generator<WalkedPage> {
  const { tree, limits, from = LOWEST_KEY, sortKey = sortKeyOf } = walk;

  function* visit(number: number, depth: number, low: SortKey, high: SortKey): Generator<WalkedPage> {
    let page: Leaf | Branch;
    try {
      page = file.treePage(number, depth <= 1 ? 'leaf' : 'branch');
    } catch (error) {
      if (!(error instanceof DamagedPageError)) throw error;
      yield { number, low, high, leaf: null, fault: error.message };
      return;
    }
    const keys = page.nodes.map(({ key }) => sortKey(key));
    if (page.type === 'branch') keys[0] = low;
    const fault =
      page.fault ??
      commitFaultOf(page, number) ??
      (areAscendingWithin(keys, low, high) ? null : 'has keys out of order');
    yield { number, low, high, leaf: page.type === 'leaf' ? page : null, fault };
    if (page.type === 'leaf' || fault !== null) return;
    for (const [index, { child }] of page.nodes.entries()) {
      const end = keys[index + 1] ?? high;
      if (end > from) yield* visit(child, depth - 1, keys[index] ?? low, end);
    }
  }

  function commitFaultOf(page: Leaf | Branch, number: number): string | null {
    const fits =
      number <= limits.lastPage && isCommittedTransaction(page.transaction, limits.transaction) && tree.depth > 0;
    return fits ? null : 'is no part of the last commit';
  }

  if (tree.root !== null) yield* visit(tree.root, tree.depth, LOWEST_KEY, HIGHEST_KEY);
}

function areAscendingWithin(keys: readonly SortKey[], low: SortKey, high: SortKey): boolean {
  return keys.every((key, index) => key >= low && key < (keys[index + 1] ?? high));
}
