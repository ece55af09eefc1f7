import { setImmediate as nextTurn } from 'node:timers/promises';

const SLICE_MS = 20;

/** Yields to the event loop during a long iteration, so that the lease can be renewed. A short one never yields. */
export async function forEachYielding<Item>(items: Iterable<Item>, use: (item: Item) => void): Promise<void> {
  let yieldAt = performance.now() + SLICE_MS;
  for (const item of items) {
    use(item);
    if (performance.now() < yieldAt) continue;
    await nextTurn();
    yieldAt = performance.now() + SLICE_MS;
  }
}
