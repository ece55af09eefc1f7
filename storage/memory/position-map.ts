/** Small enough that taking an entry out of a block is cheap, large enough that the blocks are few. */
const BLOCK_ENTRIES = 256;

interface Block<Value> {
  /** The lowest position of this block. All entries of earlier blocks are below it. */
  readonly start: number;
  readonly positions: number[];
  readonly values: Value[];
}

/** Values in order of position, for positions that are added in rising order and taken out in any. */
export class PositionMap<Value> {
  private readonly blocks: Block<Value>[] = [];

  append(position: number, value: Value): void {
    const block = this.blocks.at(-1);
    if (block === undefined || block.positions.length === BLOCK_ENTRIES) {
      this.blocks.push({ start: position, positions: [position], values: [value] });
    } else {
      block.positions.push(position);
      block.values.push(value);
    }
  }

  has(position: number): boolean {
    return this.blocks[this.blockIndexOf(position)]?.positions.includes(position) ?? false;
  }

  take(position: number): Value | undefined {
    const blockIndex = this.blockIndexOf(position);
    const block = this.blocks[blockIndex];
    const index = block?.positions.indexOf(position) ?? -1;
    if (block === undefined || index === -1) return undefined;
    block.positions.splice(index, 1);
    if (block.positions.length === 0) this.blocks.splice(blockIndex, 1);
    return block.values.splice(index, 1)[0];
  }

  /** Both ends are included. */
  *between(from: number, to: number): Generator<[position: number, value: Value]> {
    let blockIndex = this.blockIndexOf(from);
    for (let block = this.blocks[blockIndex]; block !== undefined; block = this.blocks[++blockIndex]) {
      for (const [index, value] of block.values.entries()) {
        const position = block.positions[index];
        if (position === undefined || position > to) return;
        if (position >= from) yield [position, value];
      }
    }
  }

  /** The last block that starts at or before the position, or else the first. */
  private blockIndexOf(position: number): number {
    let low = 0;
    let high = this.blocks.length - 1;
    while (low < high) {
      const middle = (low + high + 1) >>> 1;
      const block = this.blocks[middle];
      if (block !== undefined && block.start <= position) low = middle;
      else high = middle - 1;
    }
    return low;
  }
}
