import type { Backlog } from '../backlog/backlog.js';
import { LOADING, type Entry } from '../backlog/entry.js';
import { BrowseIterator } from '../backlog/browse-iterator.js';
import { BacklogIterator } from '../backlog/backlog-iterator.js';
import { STEP_BUDGET } from '../backlog/search-budget.js';
import type { Subscriber } from './subscriber.js';

export type BrowseState = 'more' | 'paused' | 'complete';

/** Shows a browser what a queue held when it began, in order, including what consumers have not yet acknowledged. */
export class QueueBrowser {
  private readonly walk: BrowseIterator;
  /** It has found its next message. Looking again before it can take it would only fight other readers for the cache. */
  private awaitsCredit = false;

  constructor(
    private readonly browser: Subscriber,
    backlog: Backlog,
    inFlight: readonly Entry[],
  ) {
    this.walk = new BrowseIterator(backlog, new BacklogIterator(backlog), inFlight.concat(backlog.returned()));
  }

  step(now: number, onSent: () => void): BrowseState {
    const { browser } = this;
    browser.isSearching = true;
    if (this.awaitsCredit && !browser.hasCredit) return 'paused';
    this.awaitsCredit = false;
    for (let budget = STEP_BUDGET; budget > 0; budget -= browser.cost) {
      const entry = this.walk.peek();
      if (entry === LOADING) return 'paused';
      if (entry === null) {
        browser.isSearching = false;
        return 'complete';
      }
      if (!entry.message.hasExpired(now) && browser.selects(entry)) {
        this.awaitsCredit = !browser.hasCredit;
        if (this.awaitsCredit) return 'paused';
        browser.send(entry, false);
        onSent();
      }
      this.walk.advancePast(entry);
    }
    return 'more';
  }

  close(): void {
    this.walk.close();
  }
}
