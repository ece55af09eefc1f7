/** Counts the calls of `ring`, and may wrap. */
const RING_COUNT = 0;
/** Written only by the owner, so a ringer that dies halfway through `ring` cannot silence the others. */
const OWNER_ASLEEP = 1;
/** A doorbell has its own cache line. */
const DOORBELL_BYTES = 128;

export function createDoorbell(): SharedArrayBuffer {
  return new SharedArrayBuffer(DOORBELL_BYTES);
}

/**
 * Wakes one thread, its owner, from any other.
 *
 * No ring is missed, because all threads see atomic operations in one order:
 *
 *     ringer: publish its work; add to RING_COUNT; read OWNER_ASLEEP, and notify if it is set
 *     owner:  read RING_COUNT; look for work; set OWNER_ASLEEP; wait, unless RING_COUNT has changed
 *
 * If the addition comes before the owner's read, the owner finds the work. If it comes between the read and the wait,
 * the wait is refused. If it comes after the wait began, OWNER_ASLEEP was set already, so the ringer notifies.
 */
export class Doorbell {
  private readonly words: Int32Array;
  private closed = false;

  constructor(memory: SharedArrayBuffer) {
    this.words = new Int32Array(memory);
  }

  ring(): void {
    Atomics.add(this.words, RING_COUNT, 1);
    if (Atomics.load(this.words, OWNER_ASLEEP) === 1) Atomics.notify(this.words, RING_COUNT);
  }

  /**
   * Only the owner listens. `onRing` is called once soon, and again after each ring or burst of rings. Listening does
   * not keep the thread alive, so the thread needs an open port or socket.
   */
  listen(onRing: () => void): void {
    const handleRing = (): void => {
      if (this.closed) return;
      Atomics.store(this.words, OWNER_ASLEEP, 0);
      const ringCount = Atomics.load(this.words, RING_COUNT);
      try {
        onRing();
      } finally {
        if (!this.closed) this.afterChange(ringCount, scheduleHandling);
      }
    };
    // An immediate runs in the same turn of the event loop as the wake-up, so it adds no wait. It lets sockets and
    // timers run between calls of `onRing`, and keeps an exception from `onRing` out of a promise.
    const scheduleHandling = (): void => void setImmediate(handleRing);
    scheduleHandling();
  }

  /** Stops listening. Other threads can still ring the doorbell. */
  close(): void {
    this.closed = true;
    // A pending wait would hold on to the listener for as long as the thread lives.
    this.ring();
  }

  private afterChange(ringCount: number, onChange: () => void): void {
    Atomics.store(this.words, OWNER_ASLEEP, 1);
    // The wait has no timeout, because V8 keeps each timeout's task until it is due, even when the wait ends early.
    const wait = Atomics.waitAsync(this.words, RING_COUNT, ringCount);
    if (wait.async) {
      void wait.value.then(onChange);
    } else {
      Atomics.store(this.words, OWNER_ASLEEP, 0);
      onChange();
    }
  }
}
