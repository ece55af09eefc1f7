/** A block is halved when it passes this, so that an insertion moves few items however many there are. */
const MAX_BLOCK_ITEMS = 512;

/** Items with distinct keys, kept in order whatever the order in which they come and go. */
export class SortedList<Key, Item extends Key> {
  /** None is empty. */
  private readonly blocks: Item[][] = [];

  constructor(private readonly compare: (left: Key, right: Key) => number) {}

  get first(): Item | undefined {
    return this.blocks[0]?.[0];
  }

  add(item: Item): void {
    const { blockIndex, block, index } = this.locate(item);
    if (block.length === 0) this.blocks.push(block);
    block.splice(index, 0, item);
    if (block.length > MAX_BLOCK_ITEMS) this.blocks.splice(blockIndex + 1, 0, block.splice(MAX_BLOCK_ITEMS / 2));
  }

  take(key: Key): Item | undefined {
    const { blockIndex, block, index } = this.locate(key);
    const item = block[index];
    if (item === undefined || this.compare(item, key) !== 0) return undefined;
    block.splice(index, 1);
    if (block.length === 0) this.blocks.splice(blockIndex, 1);
    return item;
  }

  /** The items that are not before the key. */
  *from(key: Key): Generator<Item> {
    const { blockIndex, block, index } = this.locate(key);
    yield* block.slice(index);
    for (let next = blockIndex + 1; next < this.blocks.length; next++) yield* this.blocks[next] ?? [];
  }

  /** Where the key is, or would go. */
  private locate(key: Key): { blockIndex: number; block: Item[]; index: number } {
    const isBefore = (item: Item | undefined): boolean => item !== undefined && this.compare(item, key) < 0;
    const blockIndex = countLeading(this.blocks.length - 1, (at) => isBefore(this.blocks[at]?.at(-1)));
    const block = this.blocks[blockIndex] ?? [];
    return { blockIndex, block, index: countLeading(block.length, (at) => isBefore(block[at])) };
  }
}

/** How many of the indexes below `length` pass a test that those at the front pass and the rest fail. */
function countLeading(length: number, passes: (index: number) => boolean): number {
  let low = 0;
  let high = length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}
