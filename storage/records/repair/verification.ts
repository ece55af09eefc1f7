import type { ContentCounts } from './record-audit.js';

const MAX_LISTED = 100;

/** What `millrace store verify --json` prints. */
export interface Verification {
  readonly sound: boolean;
  /** Counts of the intact contents. */
  readonly contents: ContentCounts;
  /** The first problems of each kind. */
  readonly problems: readonly string[];
  readonly problemCount: number;
}

/** Keeps the first few problems, and counts them all. */
export class ProblemList {
  readonly listed: string[] = [];
  count = 0;

  add(problem: string): void {
    if (++this.count <= MAX_LISTED) this.listed.push(problem);
  }
}

/**
 * `damage` lists damaged bytes and `contradictions` their effects. Each has its own limit, so neither hides the other.
 */
export function verificationOf(
  contents: ContentCounts,
  damage: ProblemList,
  contradictions: Iterable<string>,
): Verification {
  const consequences = new ProblemList();
  for (const problem of contradictions) consequences.add(problem);
  const problemCount = damage.count + consequences.count;
  return { sound: problemCount === 0, contents, problems: [...damage.listed, ...consequences.listed], problemCount };
}
