import type { Backlog } from '../backlog/backlog.js';
import type { Entry } from '../backlog/entry.js';
import type { DeadLetterContext } from '../dead-letters/dead-letter-context.js';
import type { AckWriter } from '../destination/ack-writer.js';
import type { QueueConsumers } from '../destination/queue-consumers.js';
import type { Actor } from '../system/actor.js';
import type { Flushable } from '../system/context.js';

/** The parts of a queue or a subscription queue that an admin scan uses. */
export interface ScanTarget {
  readonly actor: Actor<DeadLetterContext> & Flushable;
  readonly backlog: Backlog;
  readonly consumers: QueueConsumers;
  readonly ackWriter: AckWriter;
  /** Expires a waiting entry, either now or in the next expiry sweep. */
  expire(entry: Entry): void;
  /** `purged` and `moved` each count one entry that the scan has taken out of the backlog. */
  purged(): void;
  moved(): void;
}
