import type { DropReason } from '../../model/admin/views.js';
import type { Destination } from '../../model/destination/destination.js';
import type { Clock, Timer } from '../../model/support/clock.js';
import type { Log, LogFields, LogLevel } from '../../model/support/log.js';

const INTERVAL_MS = 60_000;
/** The limit applies to each reason, so one flood cannot hide another. Further destinations share one log line. */
const MAX_NAMED_DESTINATIONS = 20;

/** Resends and purges are not logged: a resend loses nothing, and an operator asked for the purge. */
type LoggedReason = Exclude<DropReason, 'resent' | 'purged'>;

const LINES: Readonly<Record<LoggedReason, readonly [LogLevel, string]>> = {
  evicted: ['warn', 'Messages are evicted, because a subscriber is too slow'],
  poisoned: ['warn', 'Messages that a consumer gave up on are dropped, with no dead letter'],
  expired: ['info', 'Expired messages are dropped, with no dead letter'],
  abandoned: ['warn', 'Messages that waited for room are dropped, because their sender or destination has gone'],
  offline: ['info', 'Non-persistent messages are dropped, because a durable subscriber is away'],
  damaged: ['error', 'Damaged messages are set aside, and the rest are delivered; see "millrace why"'],
};

/** The number of drops since the last log line, and the details of the latest. */
interface Unlogged {
  count: number;
  fields: LogFields;
}

/** Logs one shard's dropped messages: a destination's first drop at once, and then a summary each minute. */
export class DropLog {
  /** The null key collects the destinations beyond `MAX_NAMED_DESTINATIONS`. */
  private readonly recent = new Map<LoggedReason, Map<Destination | null, Unlogged>>();
  private timer: Timer | null = null;

  constructor(
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  note(reason: LoggedReason, destination: Destination, count: number, fields: LogFields = {}): void {
    if (count === 0) return;
    let destinations = this.recent.get(reason);
    if (destinations === undefined) this.recent.set(reason, (destinations = new Map<Destination | null, Unlogged>()));
    const key = destinations.has(destination) || destinations.size < MAX_NAMED_DESTINATIONS ? destination : null;
    const unlogged = destinations.get(key);
    if (unlogged !== undefined) {
      unlogged.count += count;
      unlogged.fields = fields;
      return;
    }
    destinations.set(key, { count: key === null ? count : 0, fields });
    if (key !== null) this.write(reason, key, { count, fields });
    this.timer ??= this.clock.after(INTERVAL_MS, () => this.summarize());
  }

  private summarize(): void {
    for (const [reason, destinations] of this.recent) {
      for (const [key, unlogged] of destinations) {
        if (unlogged.count > 0) this.write(reason, key, unlogged);
        if (unlogged.count === 0 || key === null) destinations.delete(key);
        unlogged.count = 0;
      }
      if (destinations.size === 0) this.recent.delete(reason);
    }
    this.timer = this.recent.size === 0 ? null : this.clock.after(INTERVAL_MS, () => this.summarize());
  }

  private write(reason: LoggedReason, destination: Destination | null, { count, fields }: Unlogged): void {
    const [level, text] = LINES[reason];
    const place = destination === null ? { destination: '(others)' } : { destination, ...fields };
    this.log(level, text, { ...place, reason, count });
  }
}
