import type { Failure } from '../../model/errors.js';
import { SequenceList } from '../../model/support/sequence-list.js';
import type { Done } from './done.js';

/** Work in progress whose outcome has to be reported in order. */
export class PendingResponse {
  state: 'open' | 'blocked' | 'ended' = 'open';
  failure: Failure | null = null;
  /** Waiters whose turn came while flow control was blocking the work. */
  readonly deferredWaiters: Done[] = [];
}

interface Slot {
  readonly number: number;
  readonly pending: PendingResponse | null;
  readonly waiters: Done[];
}

/**
 * Lets work end in any order, but reports the outcomes in the order in which it began, so that each response also
 * confirms everything before it. Work that flow control has blocked is the exception: it delays only its own waiters.
 */
export class ResponseOrder {
  /** The number of waiters that have not been called, except those deferred by blocked work. */
  waiting = 0;
  private readonly slots = new SequenceList<Slot>();
  private lastSlot: Slot | null = null;
  private lastNumber = 0;
  private advancing = false;

  /** `ended` is called after each `end`, once all waiters that were ready have been called. */
  constructor(private readonly ended?: () => void) {}

  get isEmpty(): boolean {
    return this.slots.size === 0;
  }

  begin(): PendingResponse {
    const pending = new PendingResponse();
    this.addSlot(pending);
    return pending;
  }

  /** Calls `done` with the outcome of `pending`, once all earlier work has ended too. `pending` must still be open. */
  afterResponse(pending: PendingResponse, done: Done): void {
    const slot = this.lastSlot?.pending === pending ? this.lastSlot : this.addSlot(pending);
    slot.waiters.push(done);
    this.waiting++;
  }

  /** Calls `done` once all work begun so far has ended or is blocked. */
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
    // A waiter may begin or end more work, which the loop that is already running will reach.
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
