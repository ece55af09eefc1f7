import { itemsOf, type PackedPage } from '../../actors/system/pages.js';
import { forEachInTurns } from '../../model/in-turns.js';

const PAGES_PER_TURN = 32;

/** The pages that each shard has returned. */
type ShardPages<Item> = readonly (readonly PackedPage<Item>[])[];

export function forEachPagedItem<Item>(pages: ShardPages<Item>, visit: (item: Item) => void): Promise<void> {
  return forEachInTurns(pages.flat(), (page) => itemsOf(page).forEach(visit), PAGES_PER_TURN);
}

export async function allPagedItems<Item>(pages: ShardPages<Item>): Promise<Item[]> {
  const items: Item[] = [];
  await forEachPagedItem(pages, (item) => items.push(item));
  return items;
}
