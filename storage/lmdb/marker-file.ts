import { closeSync, constants, existsSync, fsyncSync, ftruncateSync, openSync, readFileSync, writeSync } from 'node:fs';
import { FILE_MODE } from '../private-files.js';

const TEXT = 'A Millrace store lives in this folder. Its data file has at least this many bytes: ';
/** A fixed width, so that an update overwrites it in place, within one disk sector. */
const DIGITS = 16;
const JOURNAL_LINE_AT = TEXT.length + DIGITS + 1;
const JOURNAL_LINE = /^Its journal has at least (\d+) commits after transaction (\d+)$/m;

/**
 * A small file beside the data file, which says that there is a store and how far its files have come.
 * Without it, a lost or emptied data file would open as a new store, and a damaged journal as a shorter one.
 */
export class MarkerFile {
  private readonly file: number;
  private dataBytes = 0;

  /** Returns null if the marker is missing or cannot be parsed. */
  static readDataBytes(path: string): number | null {
    if (!existsSync(path)) return null;
    const digits = readFileSync(path, 'latin1').slice(TEXT.length, TEXT.length + DIGITS);
    return digits.length === DIGITS && /^\d+$/.test(digits) ? Number(digits) : null;
  }

  static readJournalCommits(path: string): { base: number; commits: number } {
    const [, commits = 0, base = 0] = JOURNAL_LINE.exec(existsSync(path) ? readFileSync(path, 'latin1') : '') ?? [];
    return { base: Number(base), commits: Number(commits) };
  }

  constructor(path: string, dataBytes: number) {
    this.file = openSync(path, constants.O_WRONLY | constants.O_CREAT, FILE_MODE);
    try {
      this.update(dataBytes);
      fsyncSync(this.file);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** Not synced: the data file never shrinks, so an older figure is still true. */
  update(dataBytes: number): void {
    if (dataBytes === this.dataBytes) return;
    writeSync(this.file, `${TEXT}${padded(dataBytes)}\n`, 0);
    this.dataBytes = dataBytes;
  }

  /** Not synced, since an older count is still true. Call it only for commits that have been synced. */
  recordJournalCommits(base: number, commits: number): void {
    const line = `Its journal has at least ${padded(commits)} commits after transaction ${padded(base)}\n`;
    writeSync(this.file, line, JOURNAL_LINE_AT);
  }

  /** Called when the data file is complete, since a copy with new transaction numbers may then replace it. */
  clearJournalCommits(): void {
    ftruncateSync(this.file, JOURNAL_LINE_AT);
    fsyncSync(this.file);
  }

  close(): void {
    closeSync(this.file);
  }
}

function padded(number: number): string {
  return String(number).padStart(DIGITS, '0');
}
