/** Messages with consecutive positions in one lane of the store. */
export interface StoredRange {
  readonly lane: number;
  readonly first: number;
  readonly count: number;
  /** Their total length in the store. */
  readonly bytes: number;
  readonly largestSize: number;
  readonly arrivedAt: number;
  readonly earliestExpiry: number;
}
