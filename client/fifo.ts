/** The array is not worth compacting until this many items have been shifted. */
const MIN_COMPACTED = 1024;

/** A queue whose `shift` stays cheap at any length, which an array's does not. */
export class Fifo<Item> {
  private items: (Item | undefined)[] = [];
  private head = 0;

  get first(): Item | undefined {
    return this.head < this.items.length ? this.items[this.head] : undefined;
  }

  push(item: Item): void {
    this.items.push(item);
  }

  shift(): Item | undefined {
    const item = this.first;
    if (item === undefined) return undefined;
    this.items[this.head++] = undefined;
    if (this.head >= MIN_COMPACTED && this.head * 2 >= this.items.length) {
      this.items = this.items.slice(this.head);
      this.head = 0;
    }
    return item;
  }
}
