export interface Timer {
  cancel(): void;
}

/** The source of all the client's time and timers, so that a test broker can supply a virtual clock. */
export interface Clock {
  now(): number;
  after(milliseconds: number, action: () => void): Timer;
}

/** Node treats a longer delay as 1 ms. */
const MAX_DELAY_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),

  after(milliseconds: number, action: () => void): Timer {
    const step = Math.min(milliseconds, MAX_DELAY_MS);
    let rest: Timer | undefined;
    const timeout = setTimeout(() => {
      if (step === milliseconds) action();
      else rest = systemClock.after(milliseconds - step, action);
    }, step);
    return { cancel: () => (rest ? rest.cancel() : clearTimeout(timeout)) };
  },
};
