import type { StoreId } from '../model/store-operations.js';
import { NO_MARK, type Mark } from './mark.js';
import { digestOf, MAX_MARKS, type Marks } from './resends.js';

export class MemoryMarks implements Marks {
  /** In the order in which they were last written. */
  private readonly marks = new Map<string, Mark>();

  get(destination: StoreId, producerId: string): Mark {
    return this.marks.get(nameOf(destination, producerId)) ?? NO_MARK;
  }

  set(destination: StoreId, producerId: string, mark: Mark): void {
    const name = nameOf(destination, producerId);
    this.marks.delete(name);
    this.marks.set(name, mark);
    if (this.marks.size <= MAX_MARKS) return;
    const [oldest] = this.marks.keys();
    if (oldest !== undefined) this.marks.delete(oldest);
  }

  clear(): void {
    this.marks.clear();
  }
}

function nameOf(destination: StoreId, producerId: string): string {
  return `${destination}/${digestOf(producerId).toString('latin1')}`;
}
