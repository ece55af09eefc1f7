import type { Message } from '../api/message.js';
import type { WaitOptions } from '../api/options.js';
import type { Clock } from '../clock.js';
import { onAbort } from '../promises.js';

const FOR_EVER = 0;
const NO_WAIT = -1;

interface PendingReceive {
  readonly deadline: number;
  /** Its time is up, but the broker has yet to say that it has nothing. */
  isDue: boolean;
  readonly resolve: (message: Message | null) => void;
  readonly reject: (reason: unknown) => void;
}

/** The calls that wait for a message, and the pull that fetches one where there is no prefetch. */
export class PendingReceives {
  private readonly waiters = new Set<PendingReceive>();
  /** The one pull that the broker has not answered, whom it is for, and whether the answer comes at once. */
  private pull: { readonly waiter: PendingReceive | null; readonly isBrief: boolean } | null = null;

  constructor(
    private readonly clock: Clock,
    private readonly writePull: (timeout: number) => void,
    private readonly onChange: () => void,
  ) {}

  get isEmpty(): boolean {
    return this.waiters.size === 0;
  }

  add({ signal, timeout = Infinity }: WaitOptions): Promise<Message | null> {
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        this.waiters.delete(waiter);
        timer?.cancel();
        stopListening();
      };
      const waiter: PendingReceive = {
        deadline: timeout === Infinity ? Infinity : this.clock.now() + timeout,
        isDue: timeout === 0,
        resolve: (message) => {
          leave();
          resolve(message);
        },
        reject: (reason) => {
          leave();
          reject(reason);
        },
      };
      const timer = timeout > 0 && timeout < Infinity ? this.clock.after(timeout, () => this.expire(waiter)) : null;
      const stopListening = onAbort(signal, (reason) => this.abort(waiter, reason));
      this.waiters.add(waiter);
      this.onChange();
      if (waiter.isDue) this.expire(waiter);
    });
  }

  /** Hands the message to the one that has waited longest. */
  resolveOldest(message: Message): void {
    const [first] = this.waiters;
    first?.resolve(message);
  }

  /** The broker times the pull, since a message that came after the wait had ended would be stranded here. */
  startPull(): void {
    const [waiter] = this.waiters;
    if (waiter === undefined || this.pull !== null) return;
    this.pull = { waiter, isBrief: waiter.isDue };
    const left = Math.max(1, Math.ceil(waiter.deadline - this.clock.now()));
    this.writePull(waiter.isDue ? NO_WAIT : Number.isSafeInteger(left) ? left : FOR_EVER);
    this.expireOverdue();
  }

  endPull(foundNothing: boolean): void {
    const waiter = this.pull?.waiter;
    this.pull = null;
    if (foundNothing && waiter?.isDue) waiter.resolve(null);
  }

  /** Without a failure, each gets null. */
  settleAll(failure: unknown): void {
    for (const waiter of this.waiters) {
      if (failure) waiter.reject(failure);
      else waiter.resolve(null);
    }
  }

  /** After an answer to its pull that did not serve it, such as an expired message. */
  expireOverdue(): void {
    for (const waiter of this.waiters) if (waiter.isDue) this.expire(waiter);
  }

  private expire(waiter: PendingReceive): void {
    waiter.isDue = true;
    // After a brief pull for another it can have one of its own.
    if (this.pull?.waiter !== waiter && !this.pull?.isBrief) waiter.resolve(null);
  }

  private abort(waiter: PendingReceive, reason: unknown): void {
    waiter.reject(reason);
    if (this.pull?.waiter !== waiter) return;
    // A pull cannot be taken back, but one that does not wait replaces it.
    this.pull = { waiter: null, isBrief: true };
    this.writePull(NO_WAIT);
  }
}
