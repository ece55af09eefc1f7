import type { Backlog } from '../backlog/backlog.js';
import type { Entry } from '../backlog/entry.js';
import type { DeadLetterContext } from '../dead-letters/dead-letter-context.js';
import type { AckWriter } from '../destination/ack-writer.js';
import type { QueueConsumers } from '../destination/queue-consumers.js';
import type { Actor } from '../system/actor.js';
import type { Flushable } from '../system/context.js';

/** What an operator's requests may touch of a queue or a subscription queue. */
export interface ScanTarget {
  readonly actor: Actor<DeadLetterContext> & Flushable;
  readonly backlog: Backlog;
  readonly consumers: QueueConsumers;
  readonly ackWriter: AckWriter;
  /** For an entry that still waits. It goes now or with the next sweep. */
  expire(entry: Entry): void;
  /** These two are told of entries that have been taken out of the backlog. */
  purged(): void;
  moved(): void;
}
