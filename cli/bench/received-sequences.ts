/** A mask of this many bits is a small integer to V8, and so takes no memory of its own. */
const MASK_BITS = 30;

/** Tracks which of a producer's messages have reached a queue's consumers, or one subscriber. Only gaps use memory. */
export class ReceivedSequences {
  /** The highest sequence received, plus one. */
  reached = 0;
  private readonly missing = new Map<number, number>();

  /** Returns false if the sequence is a duplicate. */
  add(sequence: number): boolean {
    if (sequence < this.reached) return this.fill(sequence);
    for (let skipped = this.reached; skipped < sequence; skipped++) {
      const key = Math.floor(skipped / MASK_BITS);
      this.missing.set(key, (this.missing.get(key) ?? 0) | (1 << (skipped % MASK_BITS)));
    }
    this.reached = sequence + 1;
    return true;
  }

  private fill(sequence: number): boolean {
    const key = Math.floor(sequence / MASK_BITS);
    const before = this.missing.get(key) ?? 0;
    const after = before & ~(1 << (sequence % MASK_BITS));
    if (after === 0) this.missing.delete(key);
    else this.missing.set(key, after);
    return after !== before;
  }
}
