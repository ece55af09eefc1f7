import assert from 'node:assert/strict';

/**
 * What a client learns of a message: its send is `confirmed`, or `doubted` after an error; it is `received`; and it is
 * `consumed` once its acknowledgement is confirmed.
 */
export type MessageOutcome = 'confirmed' | 'doubted' | 'received' | 'consumed';

/** The transaction size for queues whose names end in `.committed`. */
export const TRANSACTION_SIZE = 3;

/** The messages of one queue, which are numbers that one producer sends in rising order. */
export class MessageHistory {
  readonly events: Record<MessageOutcome, Set<number>> = {
    confirmed: new Set(),
    doubted: new Set(),
    received: new Set(),
    consumed: new Set(),
  };
  private readonly returned: number[] = [];

  constructor(readonly queue: string) {}

  /** Rises while the queue's clients are being served. */
  get progress() {
    const { confirmed, consumed } = this.events;
    return /sent|committed/.test(this.queue) ? confirmed.size : consumed.size;
  }

  note(event: MessageOutcome, number: number) {
    if (event === 'received' && this.events.consumed.has(number)) this.returned.push(number);
    this.events[event].add(number);
  }

  /** `left` is what the queue holds in the end. */
  assertConsistent(left: readonly number[]) {
    const { confirmed, doubted, received, consumed } = this.events;
    const held = new Set(left);
    assert.deepEqual(
      {
        queue: this.queue,
        // A received message may have been acknowledged without an answer.
        lost: [...confirmed].filter((number) => !held.has(number) && !received.has(number)),
        twiceOrOutOfOrder: left.filter((number, index) => number <= (left[index - 1] ?? -1)),
        returned: [...this.returned, ...left.filter((number) => consumed.has(number))],
        invented: left.filter((number) => !confirmed.has(number) && !doubted.has(number)),
        torn: this.queue.endsWith('.committed') ? left.filter((number) => !held.has(nextInTransaction(number))) : [],
      },
      { queue: this.queue, lost: [], twiceOrOutOfOrder: [], returned: [], invented: [], torn: [] },
    );
  }
}

function nextInTransaction(number: number) {
  return number - (number % TRANSACTION_SIZE) + ((number + 1) % TRANSACTION_SIZE);
}
