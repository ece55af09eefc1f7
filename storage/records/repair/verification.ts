import type { ContentCounts } from './record-audit.js';

const MAX_LISTED = 100;

/** What `millrace store verify --json` prints. */
export interface Verification {
  readonly sound: boolean;
  /** What is intact. */
  readonly contents: ContentCounts;
  /** The first of each sort. */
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

/** `damage` is to the stored bytes. `contradictions` say what it has cost, so a flood of the one must not hide them. */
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
