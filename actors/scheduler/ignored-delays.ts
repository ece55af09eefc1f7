import type { Destination } from '../../model/destination/destination.js';
import type { Message } from '../../model/message/message.js';
import type { RoutingContext } from '../routing/routing-context.js';
import type { Context } from '../system/context.js';
import { asksForSchedule } from './schedule.js';
import { SCHEDULER } from './scheduler-mail.js';

const NOTICE_INTERVAL_MS = 60_000;
const MAX_DESTINATIONS = 10_000;

/** While the scheduler is off, reports the destinations of one sender's delayed messages, and repeats once a minute. */
export class IgnoredDelayReporter {
  private last: { readonly destination: Destination; readonly at: number } | null = null;

  constructor(private readonly context: RoutingContext) {}

  /** `composite` has the parts of a composite name. */
  check(message: Message, composite: readonly Destination[] | null): void {
    if (!asksForSchedule(message)) return;
    const { context, last } = this;
    const { destination } = message.envelope;
    const at = context.now();
    if (composite === null && last?.destination === destination && at - last.at < NOTICE_INTERVAL_MS) return;
    this.last = { destination, at };
    const names = composite ?? [destination];
    const targets = context.forwarding.route(message, names).map((copy) => copy.message.envelope.destination);
    context.send(SCHEDULER, { kind: 'delayIgnored', destinations: [...new Set([...names, ...targets])] });
  }
}

/** Records when a delay was last ignored for each destination. Only the very first is logged. */
export class IgnoredDelays {
  /** Ordered from oldest to newest. */
  private readonly times = new Map<Destination, number>();

  constructor(private readonly context: Context) {}

  note(destinations: readonly Destination[]): void {
    const { context, times } = this;
    if (times.size === 0) {
      const text =
        'Delays are being ignored: messages with AMQ_SCHEDULED_ properties are delivered at once, since the scheduler is off; give <broker> schedulerSupport="true"';
      context.log('warn', text, { destination: destinations[0] ?? '' });
    }
    for (const destination of destinations) {
      times.delete(destination);
      times.set(destination, context.now());
    }
    for (const oldest of times.keys()) {
      if (times.size <= MAX_DESTINATIONS) break;
      times.delete(oldest);
    }
  }

  lastAt(destination: Destination): number | null {
    return this.times.get(destination) ?? null;
  }
}
