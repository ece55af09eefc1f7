import { LocalStore } from '../records/local-store.js';
import { MemoryRecords } from './memory-records.js';

/** The store of a broker that is not persistent. It forgets everything when the process ends. */
export class MemoryStore extends LocalStore {
  constructor(private readonly memory: MemoryRecords = new MemoryRecords()) {
    super(memory, 0);
  }

  async close(): Promise<void> {
    this.memory.clear();
    this.liveBytes = 0;
  }

  protected atomically<Result>(change: () => Result): Result {
    return this.memory.transact(change);
  }
}
