import type { Clock, Timer } from '../model/support/clock.js';
import type { InactivityOptions } from '../protocols/transport.js';

/** Each period is checked twice, and a client goes after this many checks in a row have found it silent. */
const SILENT_CHECKS = 3;

/** Sends a connection's heart-beats and notices the client's silence. Traffic only sets a flag, never a timer. */
export class LivenessMonitor {
  /** Set by the socket, and cleared here. */
  hasRead = false;
  hasWritten = false;
  /** Time in which the broker chooses not to read does not count against the client. */
  isListening = true;
  private readTimer: Timer | null = null;
  private writeTimer: Timer | null = null;
  private deadline: Timer | null = null;

  constructor(private readonly clock: Clock) {}

  setDeadline(milliseconds: number, onTimeout: () => void): void {
    this.stop();
    this.deadline = this.clock.after(milliseconds, onTimeout);
  }

  watch(liveness: InactivityOptions): void {
    if (liveness.deadline) this.setDeadline(liveness.deadline.milliseconds, liveness.deadline.onTimeout);
    else this.stop();
    if (liveness.readPeriod > 0) this.checkReadsAfter(liveness.initialDelay, liveness, 0);
    if (liveness.writePeriod > 0) this.checkWritesAfter(liveness.initialDelay, liveness);
  }

  stop(): void {
    this.readTimer?.cancel();
    this.writeTimer?.cancel();
    this.deadline?.cancel();
  }

  private checkReadsAfter(delay: number, liveness: InactivityOptions, silentChecks: number): void {
    this.readTimer = this.clock.after(Math.ceil(delay + liveness.readPeriod / 2), () => {
      const silent = this.hasRead || !this.isListening ? 0 : silentChecks + 1;
      this.hasRead = false;
      if (silent < SILENT_CHECKS) this.checkReadsAfter(0, liveness, silent);
      else liveness.onTimeout();
    });
  }

  private checkWritesAfter(delay: number, liveness: InactivityOptions): void {
    this.writeTimer = this.clock.after(Math.ceil(delay + liveness.writePeriod / 2), () => {
      if (!this.hasWritten) liveness.sendKeepAlive();
      this.hasWritten = false;
      this.checkWritesAfter(0, liveness);
    });
  }
}
