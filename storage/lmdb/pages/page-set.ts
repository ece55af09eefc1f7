/** A bitmap of page numbers below a limit. Numbers outside that range are never members. */
export class PageSet {
  private readonly bits: Uint8Array;

  constructor(private readonly limit: number) {
    this.bits = new Uint8Array(Math.ceil(limit / 8));
  }

  has(number: number): boolean {
    return number < this.limit && ((this.bits[Math.floor(number / 8)] ?? 0) & (1 << (number % 8))) !== 0;
  }

  /** Returns the first page that was already a member, if any. */
  add(first: number, count: number = 1): number | null {
    let firstDuplicate: number | null = null;
    for (let number = Math.max(first, 0); number < Math.min(first + count, this.limit); number++) {
      if (this.has(number)) firstDuplicate ??= number;
      const index = Math.floor(number / 8);
      this.bits[index] = (this.bits[index] ?? 0) | (1 << (number % 8));
    }
    return firstDuplicate;
  }
}
