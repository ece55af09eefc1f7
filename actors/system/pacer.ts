import type { Failure } from '../../model/errors.js';
import type { Bounds } from '../../model/limits.js';
import type { Clock } from '../../model/support/clock.js';
import { SequenceList } from '../../model/support/sequence-list.js';
import { gather, type Done } from './done.js';

/** Work that can be paused at each yield. It yields the cost of the last step, where 1 is a request and its reply. */
export type Steps = Generator<number, void, void>;

/** Work that costs at most this share of a turn's budget is done at once instead of being queued. */
const SMALL_SHARE = 1 / 16;
const DEFAULT_AT_ONCE = 512;

export interface PacingOptions {
  /** The cost of one item. */
  readonly cost?: number;
  /** How many items may be under way. */
  readonly atOnce?: number;
}

/**
 * Spreads one shard's bulk work over turns, so that sockets and rings are served in between. The tasks share one budget
 * for each turn, in round-robin order. While the budget lasts, a new task runs at once.
 */
export class Pacer {
  private readonly tasks = new SequenceList<{ readonly key: number; readonly steps: Steps }>();
  private lastKey = 0;
  private spent = 0;
  private state: 'idle' | 'running' | 'waiting' = 'idle';

  constructor(
    private readonly clock: Clock,
    private readonly bounds: Bounds,
  ) {}

  /** Whether work of this cost is better done at once than queued. */
  isSmall(cost: number): boolean {
    return cost <= this.bounds.workPerTurn * SMALL_SHARE;
  }

  /** Tasks begin in the order given. */
  run(steps: Steps): void {
    this.enqueue(steps);
    if (this.state === 'idle') this.work();
  }

  /** Runs a task of one step, which returns its cost. */
  runOnce(step: () => number): void {
    this.run(once(step));
  }

  /** A paced version of the function `gather`, for any number of items. The items start in order. */
  gather<Item>(
    items: readonly Item[],
    work: (item: Item, done: Done) => void,
    done: Done,
    options: PacingOptions = {},
  ): void {
    const { cost = 1, atOnce = DEFAULT_AT_ONCE } = options;
    if (items.length <= atOnce && this.isSmall(items.length * cost)) return gather(items, work, done);
    const remaining = items.values();
    let unfinished = items.length;
    let open = 0;
    let isFull = false;
    let firstFailure: Failure | null = null;

    const ended: Done = (failure) => {
      firstFailure ??= failure;
      open--;
      if (--unfinished === 0) return done(firstFailure);
      if (!isFull || open > atOnce / 2) return;
      isFull = false;
      this.run(begin());
    };
    function* begin(): Steps {
      // An array's iterator keeps its place when a loop is left.
      for (const item of remaining) {
        open++;
        work(item, ended);
        yield cost;
        isFull = open >= atOnce;
        if (isFull) return;
      }
    }
    this.run(begin());
  }

  /** Resets the budget unless tasks are waiting. Those get theirs from a timer, so that the event loop runs first. */
  endTurn(): void {
    if (this.state === 'idle') this.spent = 0;
  }

  private enqueue(steps: Steps): void {
    const key = ++this.lastKey;
    this.tasks.push(key, { key, steps });
  }

  private work(): void {
    const { tasks } = this;
    const budget = this.bounds.workPerTurn;
    this.state = 'running';
    for (let task = tasks.first; task !== undefined && this.spent < budget; task = tasks.first) {
      const step = task.steps.next();
      if (!step.done) this.spent += step.value;
      if (step.done || this.spent >= budget) tasks.remove(task.key);
      if (!step.done && this.spent >= budget) this.enqueue(task.steps);
    }
    this.state = tasks.size === 0 ? 'idle' : 'waiting';
    if (tasks.size === 0) return;
    this.clock.after(0, () => {
      this.spent = 0;
      this.work();
    });
  }
}

function* once(step: () => number): Steps {
  yield step();
}
