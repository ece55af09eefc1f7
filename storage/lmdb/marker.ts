import { closeSync, constants, existsSync, fsyncSync, openSync, readFileSync, writeSync } from 'node:fs';

const TEXT = 'A Millrace store lives in this folder. Its data file has at least this many bytes: ';
/** A fixed width, so that an update overwrites it in place, within one disk sector. */
const DIGITS = 16;

/**
 * A small file beside the data file, which says that there is a store and how long its data file has become.
 * Without it, a lost or emptied data file would open as a new store.
 */
export class Marker {
  private readonly file: number;
  private dataBytes = 0;

  /** Null if there is no marker, or none that can be understood. */
  static readDataBytes(path: string): number | null {
    if (!existsSync(path)) return null;
    const digits = readFileSync(path, 'latin1').slice(TEXT.length, TEXT.length + DIGITS);
    return digits.length === DIGITS && /^\d+$/.test(digits) ? Number(digits) : null;
  }

  constructor(path: string, dataBytes: number) {
    this.file = openSync(path, constants.O_WRONLY | constants.O_CREAT);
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
    writeSync(this.file, `${TEXT}${String(dataBytes).padStart(DIGITS, '0')}\n`, 0);
    this.dataBytes = dataBytes;
  }

  close(): void {
    closeSync(this.file);
  }
}
