import { setImmediate as nextTurn } from 'node:timers/promises';

const ITEMS_PER_TURN = 1024;

/** Goes through a long list on the main thread, which also has health checks to answer and sockets to hand round. */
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
