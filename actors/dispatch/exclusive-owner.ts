import type { Subscriber } from './subscriber.js';

/** An exclusive consumer of this priority takes over even from its equal. */
const TOP_PRIORITY = 127;

/** Decides which of a queue's exclusive consumers has it. */
export class ExclusiveOwner {
  current: Subscriber | null = null;
  /** Oldest first. */
  private readonly candidates = new Set<Subscriber>();

  add(subscriber: Subscriber): void {
    this.candidates.add(subscriber);
    const { priority } = subscriber;
    if (this.current === null || priority > this.current.priority || priority === TOP_PRIORITY)
      this.setOwner(subscriber);
  }

  remove(subscriber: Subscriber): void {
    this.candidates.delete(subscriber);
    if (subscriber !== this.current) return;
    let successor: Subscriber | null = null;
    for (const candidate of this.candidates)
      if (successor === null || candidate.priority > successor.priority) successor = candidate;
    this.setOwner(successor);
  }

  private setOwner(subscriber: Subscriber | null): void {
    this.current = subscriber;
    // It now takes what it once left to the owners of groups.
    subscriber?.cursor.fill(0);
  }
}
