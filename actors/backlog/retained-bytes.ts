import type { Entry } from './entry.js';

/**
 * Counts the bytes of one backlog's messages, in memory or on disk, from arrival until they are consumed or dropped.
 */
export class RetainedBytes {
  private transient = 0;
  private transientCount = 0;

  constructor(private stored: number) {}

  get total(): number {
    return this.stored + this.transient;
  }

  add({ isStored, bytes }: Entry): void {
    if (isStored) {
      this.stored += bytes;
    } else {
      this.transient += bytes;
      this.transientCount++;
    }
  }

  addStored(bytes: number): void {
    this.stored += bytes;
  }

  remove({ isStored, bytes }: Entry): void {
    if (isStored) this.stored -= bytes;
    // A message that an overflow file has lost has no known length, so the sum is reset when the last message leaves.
    else this.transient = --this.transientCount === 0 ? 0 : this.transient - bytes;
  }
}
