import type { Clock, Timer } from '../model/support/clock.js';

/** Node treats a longer delay as 1 ms. */
export const MAX_DELAY_MS = 2 ** 31 - 1;

export const realClock: Clock = {
  now: Date.now,

  after(milliseconds: number, action: () => void): Timer {
    if (milliseconds === 0) {
      const immediate = setImmediate(action);
      return { cancel: () => clearImmediate(immediate) };
    }
    let timeout: NodeJS.Timeout;
    const wait = (remaining: number): void => {
      timeout =
        remaining > MAX_DELAY_MS
          ? setTimeout(wait, MAX_DELAY_MS, remaining - MAX_DELAY_MS)
          : setTimeout(action, remaining);
    };
    wait(milliseconds);
    return { cancel: () => clearTimeout(timeout) };
  },
};
