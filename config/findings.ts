import { StartupError } from '../model/errors.js';

export const MAX_PROBLEMS_SHOWN = 100;

interface Finding {
  readonly line: number;
  readonly text: string;
}

/** All that there is to say about one file, so that the operator can put it right in one go. */
export class Findings {
  private readonly problems: Finding[] = [];
  private readonly warnings: Finding[] = [];

  constructor(private readonly fileName: string) {}

  problem(line: number, text: string): void {
    this.problems.push({ line, text });
  }

  warn(line: number, text: string): void {
    this.warnings.push({ line, text });
  }

  get hasProblems(): boolean {
    return this.problems.length > 0;
  }

  warningLines(): string[] {
    return this.inFileOrder(this.warnings);
  }

  refusal(): StartupError {
    const shown = this.inFileOrder(this.problems).slice(0, MAX_PROBLEMS_SHOWN);
    const hidden = this.problems.length - shown.length;
    if (hidden > 0) shown.push(`${this.fileName}: and ${hidden} more`);
    return new StartupError(shown.join('\n'));
  }

  private inFileOrder(findings: readonly Finding[]): string[] {
    return findings.toSorted((a, b) => a.line - b.line).map(({ line, text }) => `${this.fileName}:${line}: ${text}`);
  }
}
