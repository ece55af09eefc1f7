import type { Done } from './done.js';

type Task = (finish: () => void) => void;

/** Runs asynchronous tasks one at a time for each key, in the order given. */
export class SerialTasks<Key> {
  private readonly waiting = new Map<Key, Task[]>();

  run(key: Key, task: (done: Done) => void, then: Done): void {
    const wrapped: Task = (finish) =>
      task((failure) => {
        then(failure);
        finish();
      });
    const queue = this.waiting.get(key);
    if (queue) {
      queue.push(wrapped);
    } else {
      this.waiting.set(key, [wrapped]);
      this.advance(key);
    }
  }

  /** A loop rather than recursion, as any number of tasks in a row may finish at once. */
  private advance(key: Key): void {
    const queue = this.waiting.get(key) ?? [];
    for (let task = queue.shift(); task; task = queue.shift()) {
      const run = { hasFinished: false, hasReturned: false };
      task(() => {
        run.hasFinished = true;
        if (run.hasReturned) this.advance(key);
      });
      run.hasReturned = true;
      if (!run.hasFinished) return;
    }
    this.waiting.delete(key);
  }
}
