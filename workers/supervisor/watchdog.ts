import { setTimeout as sleep } from 'node:timers/promises';
import type { Log } from '../../model/support/log.js';

/** Longer than a disk or a virtual machine stalls and then recovers. */
export const DEFAULT_HANG_MS = 60_000;

/** The wait is counted in looks, and not by the clock, so that a pause of the whole process is not taken for a hang. */
const LOOKS = 60;
const LOOKS_UNTIL_LATE = 10;

export class HangError extends Error {}

/** Asks a thread again and again whether its event loop turns, until it hangs or `ask` rejects because it has ended. */
export class Watchdog {
  /** Stays pending unless the thread hangs. */
  readonly hung: Promise<HangError>;
  private unansweredLooks = 0;

  constructor(
    private readonly name: string,
    ask: () => Promise<unknown>,
    private readonly hangMs: number,
    private readonly log: Log,
  ) {
    this.hung = new Promise((resolve) => {
      const timer = setInterval(() => {
        const looks = this.unansweredLooks++;
        if (looks === 0) ask().then(this.answered, () => clearInterval(timer));
        else if (looks === LOOKS_UNTIL_LATE) log('warn', this.silence(looks));
        if (looks < LOOKS) return;
        clearInterval(timer);
        resolve(new HangError(this.silence(looks)));
      }, hangMs / LOOKS).unref();
    });
  }

  get isUnresponsive(): boolean {
    return this.unansweredLooks > LOOKS_UNTIL_LATE;
  }

  private readonly answered = (): void => {
    if (this.isUnresponsive) this.log('info', `${this.name} answers again`);
    this.unansweredLooks = 0;
  };

  private silence(looks: number): string {
    return `${this.name} has not answered for ${Math.round((looks * this.hangMs) / LOOKS / 1000)} s`;
  }
}

/** A thread that is stuck in a system call cannot be ended. */
export async function endedWithin(hangMs: number, ending: Promise<unknown>, name: string): Promise<void> {
  const done = new AbortController();
  const stuck = sleep(hangMs, null, { signal: done.signal }).then(() => {
    throw new HangError(`${name} cannot be ended`);
  });
  await Promise.race([ending, stuck]).finally(() => done.abort());
}
