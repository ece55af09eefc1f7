import { StartupError } from '../../model/errors.js';

export const MAX_PROBLEMS_SHOWN = 100;

/** A line of the configuration, or of a file that it draws on. Line 0 is that file, or a folder, as a whole. */
export type FileLocation = number | { readonly file: string; readonly line: number };

interface Finding {
  readonly file: string;
  readonly line: number;
  readonly text: string;
}

/** All that there is to say about one configuration, so that the operator can put it right in one go. */
export class Findings {
  private readonly problems: Finding[] = [];
  private readonly warnings: Finding[] = [];

  constructor(private readonly fileName: string) {}

  problem(place: FileLocation, text: string): void {
    this.problems.push(this.finding(place, text));
  }

  warn(place: FileLocation, text: string): void {
    this.warnings.push(this.finding(place, text));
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

  private finding(place: FileLocation, text: string): Finding {
    return typeof place === 'number' ? { file: this.fileName, line: place, text } : { ...place, text };
  }

  private inFileOrder(findings: readonly Finding[]): string[] {
    const files = [...new Set([this.fileName, ...findings.map(({ file }) => file)])];
    const sorted = findings.toSorted((a, b) => files.indexOf(a.file) - files.indexOf(b.file) || a.line - b.line);
    return [...new Set(sorted.map(({ file, line, text }) => `${file}${line === 0 ? '' : `:${line}`}: ${text}`))];
  }
}
