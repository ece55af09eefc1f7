/** Of items in rising order of `keyOf`, the index of the last whose key is at or below `key`, or else 0. */
export function indexAtOrBefore<Item>(items: readonly Item[], key: number, keyOf: (item: Item) => number): number {
  let low = 0;
  let high = items.length - 1;
  while (low < high) {
    const middle = (low + high + 1) >>> 1;
    const item = items[middle];
    if (item !== undefined && keyOf(item) <= key) low = middle;
    else high = middle - 1;
  }
  return low;
}
