const MAX_ENTRIES = 1024;

/** Remembers a function's recent results, so that the few names in use are converted once and keep their identity. */
export class Memo<Key, Value> {
  private readonly results = new Map<Key, Value>();
  private latest: { readonly key: Key; readonly value: Value } | null = null;

  constructor(private readonly compute: (key: Key) => Value) {}

  get(key: Key): Value {
    // Comparing with the last key is cheaper than hashing a string that has just been decoded.
    if (this.latest?.key === key) return this.latest.value;
    let value = this.results.get(key);
    if (value === undefined) {
      value = this.compute(key);
      if (this.results.size >= MAX_ENTRIES) this.results.clear();
      this.results.set(key, value);
    }
    this.latest = { key, value };
    return value;
  }

  clear(): void {
    this.results.clear();
    this.latest = null;
  }
}
