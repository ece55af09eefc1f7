import assert from 'node:assert/strict';

/** The one source of randomness in a run: SplitMix32, so that neighbouring seeds have nothing in common. */
export class SeededRandom {
  private state: number;

  constructor(seed: number) {
    this.state = scramble(seed);
  }

  /** A whole number below `bound`. */
  below(bound: number) {
    this.state = (this.state + 0x9e3779b9) | 0;
    return Math.floor((scramble(this.state) / 2 ** 32) * bound);
  }

  oneIn(count: number) {
    return this.below(count) === 0;
  }

  pick<const Item>(items: readonly Item[]) {
    assert.ok(items.length > 0);
    return items[this.below(items.length)] as Item;
  }

  /** Picks an item in proportion to its weight. Returns undefined if every weight is 0. */
  weighted<Item>(items: readonly Item[], weightOf: (item: Item) => number) {
    let left = this.below(items.reduce((sum, item) => sum + weightOf(item), 0));
    return items.find((item) => (left -= weightOf(item)) < 0);
  }
}

function scramble(value: number) {
  const once = Math.imul(value ^ (value >>> 16), 0x21f0aaad);
  const twice = Math.imul(once ^ (once >>> 15), 0x735a2d97);
  return (twice ^ (twice >>> 15)) >>> 0;
}
