import type { PageRequest, Unit } from '../../model/store-operations.js';
import { MemoryStore } from '../../storage/memory-store.js';

/** A memory store whose disk a test can break and mend. */
export class UnreliableStore extends MemoryStore {
  failsWrites = false;
  failsReads = false;
  /** Lets a few messages span many pages. */
  pageMessages = Infinity;
  /** The units of each commit that succeeded. */
  readonly commits: (readonly Unit[])[] = [];

  override async commit(units: readonly Unit[]) {
    if (this.failsWrites) throw new Error('no space left on device');
    this.commits.push(units);
    return super.commit(units);
  }

  override async read(request: PageRequest) {
    if (this.failsReads) throw new Error('input/output error');
    return super.read({ ...request, maxMessages: Math.min(request.maxMessages, this.pageMessages) });
  }
}
