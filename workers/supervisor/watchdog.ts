import { setTimeout as sleep } from 'node:timers/promises';
import type { Log } from '../../model/support/log.js';

/** This is longer than the stalls from which a disk or a virtual machine recovers. */
export const DEFAULT_HANG_MS = 60_000;

/**
 * The watchdog counts checks instead of reading the clock, so that a pause of the whole process is not taken for a
 * hang.
 */
const CHECKS_UNTIL_HUNG = 60;
const CHECKS_UNTIL_UNRESPONSIVE = 10;

class HangError extends Error {}

/** Pings a thread's event loop repeatedly, until the thread hangs or `ping` rejects because the thread has ended. */
export class Watchdog {
  /** Stays pending unless the thread hangs. */
  readonly hung: Promise<HangError>;
  private unansweredChecks = 0;

  constructor(
    private readonly name: string,
    ping: () => Promise<unknown>,
    private readonly hangMs: number,
    private readonly log: Log,
  ) {
    this.hung = new Promise((resolve) => {
      const timer = setInterval(() => {
        const checks = this.unansweredChecks++;
        if (checks === 0) ping().then(this.onAnswer, () => clearInterval(timer));
        else if (checks === CHECKS_UNTIL_UNRESPONSIVE) log('warn', this.describeSilence(checks));
        if (checks < CHECKS_UNTIL_HUNG) return;
        clearInterval(timer);
        resolve(new HangError(this.describeSilence(checks)));
      }, hangMs / CHECKS_UNTIL_HUNG).unref();
    });
  }

  get isUnresponsive(): boolean {
    return this.unansweredChecks > CHECKS_UNTIL_UNRESPONSIVE;
  }

  private readonly onAnswer = (): void => {
    if (this.isUnresponsive) this.log('info', `${this.name} answers again`);
    this.unansweredChecks = 0;
  };

  private describeSilence(checks: number): string {
    return `${this.name} has not answered for ${Math.round((checks * this.hangMs) / CHECKS_UNTIL_HUNG / 1000)} s`;
  }
}

/** Rejects if `ending` outlasts `hangMs`, because a thread that is stuck in a system call cannot be terminated. */
export async function endedWithin(hangMs: number, ending: Promise<unknown>, name: string): Promise<void> {
  const done = new AbortController();
  const stuck = sleep(hangMs, null, { signal: done.signal }).then(() => {
    throw new HangError(`${name} cannot be ended`);
  });
  await Promise.race([ending, stuck]).finally(() => done.abort());
}
