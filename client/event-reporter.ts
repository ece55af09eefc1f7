import type { ConnectOptions } from './api/options.js';
import type { Clock } from './clock.js';
import { textOfCause, type ErrorCode, type MillraceError } from './errors.js';

/** A thousand sends that fail for one reason make one warning. */
const QUIET_MS = 10_000;

export function warn(text: string, code?: string): void {
  process.emitWarning(text, { type: 'MillraceWarning', ...(code && { code }) });
}

/** Tells the application of what no call is waiting for. A callback that fails never disturbs the client. */
export class EventReporter {
  private readonly quietUntil = new Map<ErrorCode, number>();

  constructor(
    private readonly callbacks: Pick<ConnectOptions, 'onError' | 'onInterrupted' | 'onResumed'>,
    private readonly clock: Clock,
  ) {}

  get hasErrorListener(): boolean {
    return this.callbacks.onError !== undefined;
  }

  error(error: MillraceError): void {
    if (this.hasErrorListener) return call('onError', () => this.callbacks.onError?.(error));
    const now = this.clock.now();
    if (now < (this.quietUntil.get(error.code) ?? 0)) return;
    this.quietUntil.set(error.code, now + QUIET_MS);
    warn(error.message, error.code);
  }

  interrupted(error: MillraceError): void {
    call('onInterrupted', () => this.callbacks.onInterrupted?.(error));
  }

  resumed(): void {
    call('onResumed', () => this.callbacks.onResumed?.());
  }
}

/** In a microtask, so that the callback finds the client between two steps. */
function call(name: string, callback: () => unknown): void {
  Promise.resolve()
    .then(callback)
    .catch((error: unknown) => warn(`The ${name} callback failed: ${textOfCause(error)}`));
}
