import type { StoreId } from '../model/store-operations.js';
import { digestOf, MAX_MARKS, NO_MARK, type Marks } from './resends.js';

export class MemoryMarks implements Marks {
  /** In the order in which they were last written. */
  private readonly sequences = new Map<string, number>();

  get(destination: StoreId, producerId: string): number {
    return this.sequences.get(nameOf(destination, producerId)) ?? NO_MARK;
  }

  set(destination: StoreId, producerId: string, sequence: number): void {
    const name = nameOf(destination, producerId);
    this.sequences.delete(name);
    this.sequences.set(name, sequence);
    if (this.sequences.size <= MAX_MARKS) return;
    const [oldest] = this.sequences.keys();
    if (oldest !== undefined) this.sequences.delete(oldest);
  }

  clear(): void {
    this.sequences.clear();
  }
}

function nameOf(destination: StoreId, producerId: string): string {
  return `${destination}/${digestOf(producerId).toString('latin1')}`;
}
