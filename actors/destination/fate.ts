import { isQueue, isTemporary, nameOf, type Destination } from '../../model/destination.js';
import type { DiscardingDlqPlugin } from '../../model/event-settings.js';
import type { Message } from '../../model/message.js';
import { entryFor } from '../../model/policy-map.js';
import type { DeadLetterStrategy } from '../../model/settings.js';
import type { StoreId } from '../../model/store-operations.js';
import { announceExpired } from '../advisories/events.js';
import { retryOf } from '../scheduler/retry.js';
import type { Context } from '../system/context.js';
import { deadLetterOf, type Death } from './dead-letter.js';

/** The queue or holding in which a message was given up. */
export interface Place {
  readonly backlog: StoreId;
  /** `<client id>:<name>` for a holding. */
  readonly subscription: string | null;
  readonly redeliveries: number;
}

/** Notes the end of a message, and gives what takes its place: a job for another try, a dead letter, or nothing. */
export function successorOf(
  context: Context,
  message: Message,
  death: Death,
  strategy: DeadLetterStrategy,
  place: Place | null,
): Message | null {
  const { redeliveryPlugin: retries, discardingDlqPlugin: discards } = context.settings;
  const { destination } = message.envelope;
  context.tallies.of(destination)[death.reason]++;
  if (death.reason === 'expired') announceExpired(context, message);
  const dropped = (): null => {
    // An eviction is logged by its subscriber, whether or not it makes a letter.
    if (death.reason !== 'evicted') context.dropLog.note(death.reason, destination, 1);
    return null;
  };
  if (death.reason === 'poisoned' && retries !== null && place !== null) {
    const policy = entryFor(retries.entries, destination)?.policy ?? retries.defaultPolicy;
    const retry = policy && retryOf(message, place.backlog, place.redeliveries, policy);
    if (retry) return retry;
    if (!(policy ? retries.sendToDlqIfMaxRetriesExceeded : retries.fallbackToDeadLetter)) return dropped();
  }
  const letter = deadLetterOf(message, death, strategy, place?.subscription ?? null, context.now());
  if (letter === null) return dropped();
  if (discards === null || !isDiscarded(destination, discards)) return letter;
  const count = ++context.tallies.discardedLetters;
  if (discards.reportInterval > 0 && count % discards.reportInterval === 0) {
    context.log('info', 'The discardingDLQBrokerPlugin has dropped dead letters', { count, worker: context.shard });
  }
  return dropped();
}

function isDiscarded(destination: Destination, plugin: DiscardingDlqPlugin): boolean {
  const dropsIfTemporary = isQueue(destination) ? plugin.dropTemporaryQueues : plugin.dropTemporaryTopics;
  if (plugin.dropAll || (dropsIfTemporary && isTemporary(destination))) return true;
  return plugin.dropOnly.some((source) => new RegExp(`^(?:${source})$`).test(nameOf(destination)));
}
