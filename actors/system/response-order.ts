import type { Failure } from '../../model/errors.js';
import { SequenceList } from '../../model/support/sequence-list.js';
import type { Done } from './done.js';

/** One piece of work that is under way. */
export class PendingResponse {
  state: 'open' | 'parked' | 'ended' = 'open';
  failure: Failure | null = null;
  /** Those whose turn came while it was parked. */
  readonly late: Done[] = [];
}

interface Place {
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
  private readonly places = new SequenceList<Place>();
  private lastPlace: Place | null = null;
  private lastNumber = 0;
  private advancing = false;

  /** `ended` is called after each `end`, when all who could be told have been. */
  constructor(private readonly ended?: () => void) {}

  get isEmpty(): boolean {
    return this.places.size === 0;
  }

  begin(): PendingResponse {
    const pending = new PendingResponse();
    this.addPlace(pending);
    return pending;
  }

  /** Tells `done` how the ticket ended, once all earlier work has ended too. The ticket must still be open. */
  afterResponse(pending: PendingResponse, done: Done): void {
    const place = this.lastPlace?.pending === pending ? this.lastPlace : this.addPlace(pending);
    place.waiters.push(done);
    this.waiting++;
  }

  /** Calls `done` once all work begun so far has ended or is parked. */
  afterAll(done: Done): void {
    this.addPlace(null).waiters.push(done);
    this.waiting++;
    this.advance();
  }

  markBlocked(pending: PendingResponse): void {
    pending.state = 'parked';
    this.advance();
  }

  end(pending: PendingResponse, failure: Failure | null): void {
    pending.state = 'ended';
    pending.failure = failure;
    for (const waiter of pending.late) waiter(failure);
    this.advance();
    this.ended?.();
  }

  private addPlace(pending: PendingResponse | null): Place {
    const place: Place = { number: ++this.lastNumber, pending, waiters: [] };
    this.places.push(place.number, place);
    this.lastPlace = place;
    return place;
  }

  private advance(): void {
    // A waiter may begin or end more work; the loop that is already running will come to it.
    if (this.advancing) return;
    this.advancing = true;
    for (let place = this.places.first; place && place.pending?.state !== 'open'; place = this.places.first) {
      this.places.remove(place.number);
      if (place === this.lastPlace) this.lastPlace = null;
      const { pending, waiters } = place;
      this.waiting -= waiters.length;
      if (pending?.state === 'parked') for (const waiter of waiters) pending.late.push(waiter);
      else for (const waiter of waiters) waiter(pending?.failure ?? null);
    }
    this.advancing = false;
  }
}
