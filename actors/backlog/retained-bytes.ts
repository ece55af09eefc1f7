import type { Entry } from './entry.js';

/** The bytes of one backlog's messages, wherever they are, from their arrival until they are consumed or dropped. */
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
    // The length of a message that an overflow file has lost is not known, so the sum is put right when the last goes.
    else this.transient = --this.transientCount === 0 ? 0 : this.transient - bytes;
  }
}
