import { setImmediate as nextTurn } from 'node:timers/promises';

const ITEMS_PER_TURN = 1024;

/** Visits a long list in batches, so that the main thread can still answer health checks and distribute sockets. */
export async function forEachInTurns<Item>(
  items: Iterable<Item>,
  visit: (item: Item) => void,
  itemsPerTurn: number = ITEMS_PER_TURN,
): Promise<void> {
  let visited = 0;
  for (const item of items) {
    visit(item);
    if (++visited % itemsPerTurn === 0) await nextTurn();
  }
}
