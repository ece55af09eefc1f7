/** Counts the rings, and may wrap. */
const RINGS = 0;
/** Written only by the owner, so a ringer that dies halfway through `ring` cannot silence the others. */
const OWNER_ASLEEP = 1;
/** A cache line to itself. */
const DOORBELL_BYTES = 128;

export function createDoorbell(): SharedArrayBuffer {
  return new SharedArrayBuffer(DOORBELL_BYTES);
}

/**
 * Wakes one thread, its owner, from any other.
 *
 * No ring is missed, because all threads see atomic operations in one order:
 *
 *     ringer: publish its work; add to RINGS; read OWNER_ASLEEP, and notify if it is set
 *     owner:  read RINGS; look for work; set OWNER_ASLEEP; wait, unless RINGS has changed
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
    Atomics.add(this.words, RINGS, 1);
    if (Atomics.load(this.words, OWNER_ASLEEP) === 1) Atomics.notify(this.words, RINGS);
  }

  /**
   * For the owner: calls `onRing` once soon, and again after each ring or run of rings.
   * Listening does not keep the thread alive; an open port or socket has to.
   */
  listen(onRing: () => void): void {
    const answer = (): void => {
      if (this.closed) return;
      Atomics.store(this.words, OWNER_ASLEEP, 0);
      const rings = Atomics.load(this.words, RINGS);
      try {
        onRing();
      } finally {
        if (!this.closed) this.afterChange(rings, answerSoon);
      }
    };
    // An immediate runs in the same turn of the event loop as the wake-up, so it adds no wait. It gives sockets and
    // timers their turn between answers, and keeps what `onRing` throws out of a promise.
    const answerSoon = (): void => void setImmediate(answer);
    answerSoon();
  }

  /** Stops this object's listening. */
  close(): void {
    this.closed = true;
    // A pending wait would hold on to the listener for as long as the thread lives.
    this.ring();
  }

  private afterChange(rings: number, then: () => void): void {
    Atomics.store(this.words, OWNER_ASLEEP, 1);
    // No timeout: V8 keeps each timeout's task until it is due, even when the wait ends early.
    const wait = Atomics.waitAsync(this.words, RINGS, rings);
    if (wait.async) {
      void wait.value.then(then);
    } else {
      Atomics.store(this.words, OWNER_ASLEEP, 0);
      then();
    }
  }
}
