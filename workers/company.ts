/** No unit waits longer than this for others, nor longer than so many commits take. */
const MAX_WAIT_MS = 2;
const MAX_WAIT_IN_COMMITS = 4;
/** The weight of the latest commit in their average length. */
const SMOOTHING = 0.1;

/**
 * Judges how long a commit should wait for more units. Clients that each await an answer before they send again come
 * back together if they are answered together, and then share one sync and one turn of each thread. Left alone they
 * drift apart, until nearly each has a commit to itself. A client that is alone never waits.
 */
export class Company {
  /** How many awaited units were going round at the last commit. */
  private expected = 1;
  private commitMs = 0;

  get patienceMs(): number {
    return Math.min(MAX_WAIT_MS, MAX_WAIT_IN_COMMITS * this.commitMs);
  }

  isComplete(awaited: number): boolean {
    return awaited === 0 || awaited >= this.expected;
  }

  /** `latecomers` arrived while the commit was being made, so they cannot be its own clients come back. */
  committed(awaited: number, latecomers: number, milliseconds: number): void {
    if (awaited > 0) this.expected = awaited + latecomers;
    this.commitMs += (milliseconds - this.commitMs) * SMOOTHING;
  }
}
