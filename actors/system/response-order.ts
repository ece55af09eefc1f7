import type { Failure } from '../../model/errors.js';
import { SequenceList } from '../../model/support/sequence-list.js';
import type { Done } from './done.js';

/** One piece of work that is under way. */
export class PendingResponse {
  state: 'open' | 'blocked' | 'ended' = 'open';
  failure: Failure | null = null;
  /** Those whose turn came while it was parked. */
  readonly deferredWaiters: Done[] = [];
}

interface Slot {
  readonly number: number;
  readonly pending: PendingResponse | null;
  readonly waiters: Done[];
}

/**
 * Lets work end in any order but tells of it in the order begun, so that each answer covers all that came before it.
 * Parked work is the exception: it holds up only those who wait for that very work.
 */
export class ResponseOrder {
  /** How many have yet to be told, apart from those who wait for parked work. */
  waiting = 0;
  private readonly slots = new SequenceList<Slot>();
  private lastSlot: Slot | null = null;
  private lastNumber = 0;
  private advancing = false;

  /** `ended` is called after each `end`, when all who could be told have been. */
  constructor(private readonly ended?: () => void) {}

  get isEmpty(): boolean {
    return this.slots.size === 0;
  }

  begin(): PendingResponse {
    const pending = new PendingResponse();
    this.addSlot(pending);
    return pending;
  }

  /** Tells `done` how the ticket ended, once all earlier work has ended too. The ticket must still be open. */
  afterResponse(pending: PendingResponse, done: Done): void {
    const slot = this.lastSlot?.pending === pending ? this.lastSlot : this.addSlot(pending);
    slot.waiters.push(done);
    this.waiting++;
  }

  /** Calls `done` once all work begun so far has ended or is parked. */
  afterAll(done: Done): void {
    this.addSlot(null).waiters.push(done);
    this.waiting++;
    this.advance();
  }

  markBlocked(pending: PendingResponse): void {
    pending.state = 'blocked';
    this.advance();
  }

  end(pending: PendingResponse, failure: Failure | null): void {
    pending.state = 'ended';
    pending.failure = failure;
    for (const waiter of pending.deferredWaiters) waiter(failure);
    this.advance();
    this.ended?.();
  }

  private addSlot(pending: PendingResponse | null): Slot {
    const slot: Slot = { number: ++this.lastNumber, pending, waiters: [] };
    this.slots.push(slot.number, slot);
    this.lastSlot = slot;
    return slot;
  }

  private advance(): void {
    // A waiter may begin or end more work; the loop that is already running will come to it.
    if (this.advancing) return;
    this.advancing = true;
    for (let slot = this.slots.first; slot && slot.pending?.state !== 'open'; slot = this.slots.first) {
      this.slots.remove(slot.number);
      if (slot === this.lastSlot) this.lastSlot = null;
      const { pending, waiters } = slot;
      this.waiting -= waiters.length;
      if (pending?.state === 'blocked') for (const waiter of waiters) pending.deferredWaiters.push(waiter);
      else for (const waiter of waiters) waiter(pending?.failure ?? null);
    }
    this.advancing = false;
  }
}
