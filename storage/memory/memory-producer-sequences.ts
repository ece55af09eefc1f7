import type { StoreId } from '../../model/store/store-operations.js';
import { NO_SEQUENCES, type ProducerSequences } from '../records/resends/producer-sequences.js';
import { producerDigestOf, MAX_TRACKED_PRODUCERS, type ProducerSequenceTable } from '../records/resends/resends.js';

export class MemoryProducerSequences implements ProducerSequenceTable {
  /** In the order in which they were last written. */
  private readonly marks = new Map<string, ProducerSequences>();

  get(destination: StoreId, producerId: string): ProducerSequences {
    return this.marks.get(nameOf(destination, producerId)) ?? NO_SEQUENCES;
  }

  set(destination: StoreId, producerId: string, mark: ProducerSequences): void {
    const name = nameOf(destination, producerId);
    this.marks.delete(name);
    this.marks.set(name, mark);
    if (this.marks.size <= MAX_TRACKED_PRODUCERS) return;
    const [oldest] = this.marks.keys();
    if (oldest !== undefined) this.marks.delete(oldest);
  }

  clear(): void {
    this.marks.clear();
  }
}

function nameOf(destination: StoreId, producerId: string): string {
  return `${destination}/${producerDigestOf(producerId).toString('latin1')}`;
}
