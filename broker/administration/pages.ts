import { itemsOf, type PackedPage } from '../../actors/system/pages.js';
import { forEachInTurns } from '../../model/in-turns.js';

const PAGES_PER_TURN = 32;

/** What each shard has answered. */
type Listing<Item> = readonly (readonly PackedPage<Item>[])[];

export function forEachPagedItem<Item>(listing: Listing<Item>, visit: (item: Item) => void): Promise<void> {
  return forEachInTurns(listing.flat(), (page) => itemsOf(page).forEach(visit), PAGES_PER_TURN);
}

export async function allPagedItems<Item>(listing: Listing<Item>): Promise<Item[]> {
  const items: Item[] = [];
  await forEachPagedItem(listing, (item) => items.push(item));
  return items;
}
