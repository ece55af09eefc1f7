import type { Failure } from '../../model/errors.js';
import { SequenceList } from '../../model/sequence-list.js';
import type { Done } from './actor.js';

/** One piece of work that is under way. */
export class Ticket {
  state: 'open' | 'parked' | 'ended' = 'open';
  failure: Failure | null = null;
  /** Those whose turn came while it was parked. */
  readonly late: Done[] = [];
}

interface Place {
  readonly number: number;
  readonly ticket: Ticket | null;
  readonly waiters: Done[];
}

/**
 * Lets work end in any order but tells of it in the order begun, so that each answer covers all that came before it.
 * Parked work is the exception: it holds up only those who wait for that very work.
 */
export class Progress {
  /** How many have yet to be told, apart from those who wait for parked work. */
  waiting = 0;
  private readonly places = new SequenceList<Place>();
  private lastPlace: Place | null = null;
  private lastNumber = 0;
  private advancing = false;

  /** `ended` is called after each `end`, when all who could be told have been. */
  constructor(private readonly ended?: () => void) {}

  get isClear(): boolean {
    return this.places.size === 0;
  }

  begin(): Ticket {
    const ticket = new Ticket();
    this.addPlace(ticket);
    return ticket;
  }

  /** Tells `done` how the ticket ended, once all earlier work has ended too. The ticket must still be open. */
  follow(ticket: Ticket, done: Done): void {
    const place = this.lastPlace?.ticket === ticket ? this.lastPlace : this.addPlace(ticket);
    place.waiters.push(done);
    this.waiting++;
  }

  /** Calls `done` once all work begun so far has ended or is parked. */
  afterAll(done: Done): void {
    this.addPlace(null).waiters.push(done);
    this.waiting++;
    this.advance();
  }

  park(ticket: Ticket): void {
    ticket.state = 'parked';
    this.advance();
  }

  end(ticket: Ticket, failure: Failure | null): void {
    ticket.state = 'ended';
    ticket.failure = failure;
    for (const waiter of ticket.late) waiter(failure);
    this.advance();
    this.ended?.();
  }

  private addPlace(ticket: Ticket | null): Place {
    const place: Place = { number: ++this.lastNumber, ticket, waiters: [] };
    this.places.push(place.number, place);
    this.lastPlace = place;
    return place;
  }

  private advance(): void {
    // A waiter may begin or end more work; the loop that is already running will come to it.
    if (this.advancing) return;
    this.advancing = true;
    for (let place = this.places.first; place && place.ticket?.state !== 'open'; place = this.places.first) {
      this.places.remove(place.number);
      if (place === this.lastPlace) this.lastPlace = null;
      const { ticket, waiters } = place;
      this.waiting -= waiters.length;
      if (ticket?.state === 'parked') for (const waiter of waiters) ticket.late.push(waiter);
      else for (const waiter of waiters) waiter(ticket?.failure ?? null);
    }
    this.advancing = false;
  }
}
