import type { JobRequest } from '../../model/store/job-operations.js';
import type { Page, PageRequest, WriteBatch } from '../../model/store/store-operations.js';
import { MemoryStore } from '../../storage/memory/memory-store.js';
import { hasMember } from '../../storage/records/lanes/ranges.js';

/** A memory store whose reads and writes a test can make fail. */
export class UnreliableStore extends MemoryStore {
  failsWrites = false;
  failsReads = false;
  /** Messages and jobs that contain this text are read as damaged. */
  damagedText: string | null = null;
  /** Lets a few messages span many pages. */
  pageMessages = Infinity;
  /** The write batches of each successful commit. */
  readonly commits: (readonly WriteBatch[])[] = [];

  override async commit(batches: readonly WriteBatch[]) {
    if (this.failsWrites) throw new Error('no space left on device');
    this.commits.push(batches);
    return super.commit(batches);
  }

  override async read(request: PageRequest) {
    if (this.failsReads) throw new Error('input/output error');
    const page = await super.read({
      ...request,
      omit: [],
      maxMessages: Math.min(request.maxMessages, this.pageMessages),
    });
    return withDamage(page, (message) => this.isDamaged(message), request.omit);
  }

  override async readJobs(request: JobRequest) {
    const page = await super.readJobs(request);
    const damaged = page.jobs.filter(({ data }) => this.isDamaged(data));
    const jobs = page.jobs.filter((job) => !damaged.includes(job));
    return { ...page, jobs, damaged: damaged.map(({ due, serial }) => ({ due, serial })) };
  }

  private isDamaged(bytes: Buffer) {
    return this.damagedText !== null && bytes.includes(this.damagedText);
  }
}

/** Returns `page` as a store would if some records failed their checksums. `page` must be read without `omit`. */
export function withDamage(
  page: Page,
  isDamaged: (message: Buffer, position: number) => boolean,
  omit: readonly number[] = [],
): Page {
  const rows = page.messages.map((message, index) => ({ message, position: page.positions[index] ?? 0 }));
  const verdicts = rows.map(({ message, position }) => !hasMember(omit, position) && isDamaged(message, position));
  const isSound = (_: unknown, index: number) => !verdicts[index];
  return {
    positions: page.positions.filter(isSound),
    redeliveries: page.redeliveries.filter(isSound),
    messages: rows.filter(isSound).flatMap(({ message, position }) => (hasMember(omit, position) ? [] : message)),
    damaged: rows
      .filter((_, index) => verdicts[index])
      .map(({ message, position }) => ({ position, bytes: message.length })),
    through: page.through,
  };
}
