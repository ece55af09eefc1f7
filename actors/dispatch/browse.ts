import { UNRANKED_LANE } from '../../model/store-operations.js';
import type { Backlog } from '../backlog/backlog.js';
import { LOADING, passOver, RETURNED, trackOf, type Entry, type Sighting } from '../backlog/entry.js';
import { STEP_BUDGET, Walk } from '../backlog/walk.js';
import type { Subscriber } from './subscriber.js';

export type BrowseState = 'more' | 'paused' | 'complete';

/** Shows a browser what a queue held when it began, in order, including what consumers have not yet acknowledged. */
export class Browse {
  private readonly walk: Walk;
  /** What had been dispatched before: the next to show is last. */
  private readonly dispatched: Entry[];
  /** It has found its next message. Looking again before it can take it would only fight other readers for the cache. */
  private awaitsCredit = false;

  constructor(
    private readonly browser: Subscriber,
    private readonly backlog: Backlog,
    inFlight: readonly Entry[],
  ) {
    this.walk = new Walk(backlog);
    for (let lane = 0; lane <= UNRANKED_LANE; lane++) this.walk.leaveOut(trackOf(lane, RETURNED));
    this.dispatched = inFlight.concat(backlog.returned()).toSorted((a, b) => backlog.compare(b, a));
  }

  step(now: number, onSent: () => void): BrowseState {
    const { browser } = this;
    browser.isSearching = true;
    if (this.awaitsCredit && !browser.hasCredit) return 'paused';
    this.awaitsCredit = false;
    for (let budget = STEP_BUDGET; budget > 0; budget -= browser.cost) {
      const entry = this.peek();
      if (entry === LOADING) return 'paused';
      if (entry === null) {
        browser.isSearching = false;
        return 'complete';
      }
      if (!entry.isGone && entry.loaded !== null && !entry.message.hasExpired(now) && browser.selects(entry)) {
        this.awaitsCredit = !browser.hasCredit;
        if (this.awaitsCredit) return 'paused';
        browser.send(entry, false);
        onSent();
      }
      if (entry === this.dispatched.at(-1)) this.dispatched.pop();
      else passOver(this.walk.cursor, entry);
    }
    return 'more';
  }

  private peek(): Sighting {
    const waiting = this.walk.peek();
    const dispatched = this.dispatched.at(-1);
    if (dispatched === undefined || waiting === LOADING) return waiting;
    return waiting === null || this.backlog.compare(dispatched, waiting) < 0 ? dispatched : waiting;
  }
}
