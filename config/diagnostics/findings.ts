import { StartupError } from '../../model/errors.js';

export const MAX_PROBLEMS_SHOWN = 100;

/** A line of the configuration or of another file. Line 0 stands for the whole file or folder. */
export type FileLocation = number | { readonly file: string; readonly line: number };

interface Finding {
  readonly file: string;
  readonly line: number;
  readonly text: string;
}

/** Collects all problems and warnings of one configuration, so that the operator can fix them together. */
export class Findings {
  private readonly problems: Finding[] = [];
  private readonly warnings: Finding[] = [];

  constructor(private readonly fileName: string) {}

  problem(location: FileLocation, text: string): void {
    this.problems.push(this.finding(location, text));
  }

  warn(location: FileLocation, text: string): void {
    this.warnings.push(this.finding(location, text));
  }

  get hasProblems(): boolean {
    return this.problems.length > 0;
  }

  warningLines(): string[] {
    return this.inFileOrder(this.warnings);
  }

  toStartupError(): StartupError {
    const all = this.inFileOrder(this.problems);
    const shown = all.slice(0, MAX_PROBLEMS_SHOWN);
    if (all.length > shown.length) shown.push(`${this.fileName}: and ${all.length - shown.length} more`);
    return new StartupError(shown.join('\n'));
  }

  private finding(location: FileLocation, text: string): Finding {
    return typeof location === 'number' ? { file: this.fileName, line: location, text } : { ...location, text };
  }

  private inFileOrder(findings: readonly Finding[]): string[] {
    const files = [...new Set([this.fileName, ...findings.map(({ file }) => file)])];
    const sorted = findings.toSorted((a, b) => files.indexOf(a.file) - files.indexOf(b.file) || a.line - b.line);
    return [...new Set(sorted.map(({ file, line, text }) => `${file}${line === 0 ? '' : `:${line}`}: ${text}`))];
  }
}
