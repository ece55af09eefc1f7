import { setImmediate as nextTurn } from 'node:timers/promises';

const SLICE_MS = 20;

/** Goes through many items, and lets the thread renew the lease in between. A few take no turn of the event loop. */
export async function forEachYielding<Item>(items: Iterable<Item>, use: (item: Item) => void): Promise<void> {
  let restAt = performance.now() + SLICE_MS;
  for (const item of items) {
    use(item);
    if (performance.now() < restAt) continue;
    await nextTurn();
    restAt = performance.now() + SLICE_MS;
  }
}
