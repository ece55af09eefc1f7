import { PRODUCT } from '../../records/records.js';
import { formatOf } from '../page-check.js';
import { META_PAGES, type Meta } from '../pages/layout.js';
import { unlessPageDamaged, type PageFile } from '../pages/page-file.js';
import { walkTree } from '../pages/tree-walk.js';

const MAX_DEPTH = 32;
const NO_TREE = { root: null, depth: 0 };

/**
 * Finds the last commit without its meta page. Each commit writes a new root, so the root is among the newest pages and
 * has a complete store below it. The list of free pages stays unknown.
 */
export function findLastCommit(file: PageFile): Meta | null {
  let newest = { transaction: 0, pages: new Set<number>(), children: new Set<number>() };
  for (let number = META_PAGES; number < file.pageCount; number++) {
    const page = unlessPageDamaged(() => file.treePage(number, null));
    if (page === null || page.fault !== null || page.transaction < newest.transaction) continue;
    const { transaction } = page;
    if (transaction > newest.transaction) newest = { transaction, pages: new Set(), children: new Set() };
    newest.pages.add(number);
    if (page.type === 'branch') for (const { child } of page.nodes) newest.children.add(child);
  }
  const { pageBytes, pageCount: lastPage } = file;
  for (const root of newest.pages) {
    if (newest.children.has(root)) continue;
    const main = { root, depth: depthUnder(file, root) };
    const meta: Meta = { pageBytes, transaction: newest.transaction, lastPage, main, records: 0, free: NO_TREE };
    if (formatOf(file, meta)?.[0] === PRODUCT && isWhole(file, meta)) return meta;
  }
  return null;
}

function depthUnder(file: PageFile, root: number): number {
  let depth = 1;
  for (let number = root; depth < MAX_DEPTH; depth++) {
    const page = unlessPageDamaged(() => file.treePage(number, null));
    if (page?.type !== 'branch') break;
    number = page.nodes[0]?.child ?? 0;
  }
  return depth;
}

function isWhole(file: PageFile, meta: Meta): boolean {
  for (const { fault } of walkTree(file, { tree: meta.main, limits: meta })) if (fault !== null) return false;
  return true;
}
