import { existsSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Log } from '../../model/support/log.js';
import { FILE_MODE } from '../private-files.js';
import { keyOf, KEY_BYTES, Kind, writeKey } from '../records/keys.js';
import { checkFormatRecord, unpackPayload, type FormatRecord } from '../records/records.js';
import { StoreBrokenError } from '../store.js';
import { CHECKING_FILE, DATA_FILE, MARKER_FILE } from './files.js';
import { MarkerFile } from './marker-file.js';
import type { Meta } from './pages/layout.js';
import { PageFile } from './pages/page-file.js';
import { intactRecord, TreeChecker, type Damage } from './pages/tree-checker.js';
import { HIGHEST_KEY, LOWEST_KEY, sortKeyOf, walkTree, type SortKey } from './pages/tree-walk.js';

/** How much of a store is checked before it opens. It holds up a start by about a tenth of a second. */
const OPENING_BYTES = 16 * 1024 * 1024;
/** Commits wait for a step. */
const STEP_BYTES = 256 * 1024;
const MAX_LOGGED_RECORDS = 10;

/** Two meta pages and one of records, at the smallest page size in use. */
const MIN_DATA_BYTES = 3 * 4096;

export const DAMAGE_ADVICE = 'restore it from a backup, or see "millrace store verify" and "millrace store salvage"';

/**
 * Reads the whole data file once for each run, so that damage is named before LMDB comes upon it. What a quick start
 * has no time for is done in steps afterwards. If LMDB is there first and the process dies, a file that is left behind
 * makes the next start check everything.
 */
export class PageCheck {
  isBroken = false;
  private next: SortKey = LOWEST_KEY;
  private damagedRecords = 0;
  private isOpen = false;

  /** Throws if the store must not be opened. */
  constructor(
    private readonly folder: string,
    private readonly log: Log,
  ) {
    const problem = lengthProblem(folder);
    if (problem !== null) this.fail(problem);
    const wasInterrupted = existsSync(join(folder, CHECKING_FILE));
    if (wasInterrupted) log('info', 'The last run ended before it had checked the store, so all of it is checked now');
    this.survey((survey, file) => {
      const format = formatOf(file);
      if (format !== undefined) checkFormatRecord(format, DATA_FILE);
      survey.checkFreeList();
      // Without the marker, only a whole check can tell that the file has not been cut.
      const isThorough = wasInterrupted || MarkerFile.readDataBytes(join(folder, MARKER_FILE)) === null;
      this.advance(survey, file, isThorough ? Infinity : file.bytesRead + OPENING_BYTES);
    });
    if (this.isDone) {
      this.end();
      return;
    }
    // Prepared branches come after the messages in the file, and a start reads them.
    this.survey((survey) => {
      for (const { next } of survey.leaves(firstKeyOf(Kind.branch))) if (next >= firstKeyOf(Kind.segment)) break;
    });
    writeFileSync(join(folder, CHECKING_FILE), '', { mode: FILE_MODE });
    this.isOpen = true;
  }

  get isDone(): boolean {
    return this.next === HIGHEST_KEY;
  }

  /** Between commits. Throws a `StoreBrokenError` if the store must not be used any longer. */
  step(): void {
    this.survey((survey, file) => this.advance(survey, file, STEP_BYTES));
    if (this.isDone) this.end();
  }

  /** Also for a clean stop before it is done. */
  end(): void {
    if (!this.isBroken) rmSync(join(this.folder, CHECKING_FILE), { force: true });
  }

  private survey(use: (survey: TreeChecker, file: PageFile) => void): void {
    PageFile.use(join(this.folder, DATA_FILE), (file) => {
      const { meta, problem } = file.head;
      if (problem !== null) this.fail(`${DATA_FILE} ${problem}`);
      use(new TreeChecker(file, meta, (damage) => this.report(damage)), file);
    });
  }

  private advance(survey: TreeChecker, file: PageFile, untilBytesRead: number): void {
    for (const { next } of survey.leaves(this.next)) {
      this.next = next;
      if (file.bytesRead >= untilBytesRead) return;
    }
    this.next = HIGHEST_KEY;
  }

  /** A damaged message or job stops only the reader that comes to it, so the rest of the broker may run. */
  private report({ problem, record }: Damage): void {
    if (record?.kind !== Kind.message && record?.kind !== Kind.segment && record?.kind !== Kind.job) this.fail(problem);
    if (++this.damagedRecords <= MAX_LOGGED_RECORDS)
      this.log('error', `The store is damaged: ${problem}; ${DAMAGE_ADVICE}`);
  }

  private fail(problem: string): never {
    this.isBroken = true;
    throw new StoreBrokenError(
      `${this.isOpen ? `The store in ${this.folder}` : 'it'} is damaged: ${problem}; ${DAMAGE_ADVICE}`,
    );
  }
}

/** A sound file can end before LMDB's last page, since a page that one transaction takes and frees is never written. */
export function lengthProblem(folder: string): string | null {
  const bytes = statSync(join(folder, DATA_FILE), { throwIfNoEntry: false })?.size;
  if (bytes === undefined) return `${DATA_FILE} is missing`;
  const markedBytes = MarkerFile.readDataBytes(join(folder, MARKER_FILE)) ?? 0;
  return bytes < Math.max(MIN_DATA_BYTES, markedBytes) ? `${DATA_FILE} has been truncated to ${bytes} bytes` : null;
}

/** The format record, unless damage hides it. */
export function formatOf(file: PageFile, meta: Meta | null = file.head.meta): FormatRecord | undefined {
  if (meta === null) return undefined;
  for (const { leaf, fault } of walkTree(file, { tree: meta.main, limits: meta, from: firstKeyOf(Kind.format) })) {
    if (fault === null && leaf?.nodes.every(({ key }) => key.length !== KEY_BYTES)) return ['another program', 0];
    const last = leaf?.nodes.at(-1);
    const record = last && intactRecord(file, last);
    if (record?.key.kind === Kind.format) return unpackPayload(record.payload);
  }
  return undefined;
}

export function firstKeyOf(kind: number): SortKey {
  const bytes = Buffer.alloc(KEY_BYTES);
  writeKey(keyOf(kind), new DataView(bytes.buffer, bytes.byteOffset, KEY_BYTES));
  return sortKeyOf(bytes);
}
