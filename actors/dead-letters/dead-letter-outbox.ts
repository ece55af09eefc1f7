import { isQueue } from '../../model/destination/destination.js';
import type { Message } from '../../model/message/message.js';
import { policyFor } from '../../model/settings/policy-map.js';
import type { WriteBatch } from '../../model/store/store-operations.js';
import { announceDeadLetter } from '../advisories/events.js';
import type { TopicMail } from '../destination/topic-mail.js';
import type { RoutedMessage } from '../routing/forwarding.js';
import { exceedsInternalLimit, warnOfInternalLimit } from '../routing/internal-send-limit.js';
import { isQueueRoute } from '../routing/route.js';
import { sendInternal } from '../routing/send-internal.js';
import { SCHEDULER_ROUTE } from '../scheduler/job.js';
import type { Actor } from '../system/actor.js';
import type { Address } from '../system/address.js';
import type { Done } from '../system/done.js';
import type { PendingDeadLetter } from './dead-letter-audit.js';
import type { DeadLetterContext } from './dead-letter-context.js';
import { deadLetterOf, EXPIRED, type DeadLetterCause } from './dead-letter.js';
import { dispositionOf, recordDisposition, type Disposition } from './disposition.js';

const NO_ROOM = 'Messages that were never stored make no dead letters';

/** Sends dead letters and redelivery jobs, atomically with the `removal` of the original messages. */
export function sendDeadLetters(
  sender: Actor<DeadLetterContext>,
  letters: readonly Message[],
  requeued: readonly RoutedMessage[],
  removal: WriteBatch,
  done: Done,
): void {
  const { context } = sender;
  const copies = letters.flatMap((message): RoutedMessage[] =>
    message.envelope.destination === SCHEDULER_ROUTE.destination
      ? [{ message, deliveryScope: 'all' }]
      : context.forwarding.route(message),
  );
  sendInternal(sender, copies.concat(requeued), removal, (failure) => {
    if (failure === null) for (const letter of letters) announceDeadLetter(context, letter);
    done(failure);
  });
}

/** Makes dead letters for messages that have no stored copy to remove. */
export class DeadLetterOutbox {
  /** The messages that a subscriber has dropped, by topic and cause. Only the topic knows which have a dead letter. */
  private lost: Map<Address<TopicMail>, Map<DeadLetterCause, Message[]>> | null = null;

  constructor(private readonly sender: Actor<DeadLetterContext>) {}

  /** Handles messages that had expired on arrival. Calls `then` when their dead letters are enqueued or have failed. */
  expire(messages: readonly Message[], then: () => void): void {
    const { context } = this.sender;
    for (const message of messages)
      recordDisposition(context, message, EXPIRED, dispositionFor(context, message, EXPIRED));
    this.write(messages, EXPIRED, false, then);
  }

  /** Handles a message that a non-durable subscriber has dropped, by offering it to its topic for dead-lettering. */
  offer(message: Message, cause: DeadLetterCause): void {
    const { context } = this.sender;
    const { offered, credit, evictingTopics } = context.deadLetters;
    const disposition = dispositionFor(context, message, cause);
    recordDisposition(context, message, cause, disposition);
    if (disposition.kind !== 'letter' || (disposition.isAudited && offered.has(message))) return;
    offered.add(message);
    const route = context.routes.get(message.envelope.destination);
    const topic = route === undefined || isQueueRoute(route) ? undefined : route.address;
    if (topic === undefined) return this.write([message], cause, false, () => {});
    context.memory.hold(message, context.memory.general);
    credit.acquire(message.size);
    evictingTopics.add(topic);
    const byCause =
      (this.lost ??= new Map<Address<TopicMail>, Map<DeadLetterCause, Message[]>>()).get(topic) ??
      new Map<DeadLetterCause, Message[]>();
    this.lost.set(topic, byCause);
    if (byCause.get(cause)?.push(message) === undefined) byCause.set(cause, [message]);
    context.flushLater(this);
  }

  flush(): void {
    const { sender, lost } = this;
    const { memory, deadLetters } = sender.context;
    this.lost = null;
    for (const [topic, byCause] of lost ?? []) {
      for (const [cause, messages] of byCause) {
        const release = (): void => {
          for (const message of messages) memory.release(message);
          deadLetters.credit.release(sizeOf(messages));
        };
        // If the topic has been deleted meanwhile, the subscriber writes the dead letters itself.
        sender.request(topic, { kind: 'deadLetter', messages, deadLetterCause: cause }, (failure) =>
          failure ? this.write(messages, cause, false, release) : release(),
        );
      }
    }
  }

  /** Writes the dead letters. `mayRepeat` says that other subscribers may have dropped the same messages. */
  write(messages: readonly Message[], cause: DeadLetterCause, mayRepeat: boolean, then: () => void): void {
    const { sender } = this;
    const { context } = sender;
    const { audit, credit } = context.deadLetters;
    const letters: Message[] = [];
    const pending: PendingDeadLetter[] = [];
    for (const message of messages) {
      const disposition = dispositionFor(context, message, cause);
      if (disposition.kind !== 'letter') continue;
      const isAudited = mayRepeat && disposition.isAudited;
      if ((isAudited && audit.statusOf(message, null) !== 'none') || !hasRoomFor(context, message)) continue;
      if (isAudited) pending.push(audit.begin(message, null));
      letters.push(deadLetterOf(message, cause, disposition, null, context.now()));
    }
    const destination = letters[0]?.envelope.destination;
    if (destination === undefined) return then();
    for (const letter of letters) context.memory.hold(letter, context.memory.general);
    credit.acquire(sizeOf(letters));
    sendDeadLetters(sender, letters, [], [], (failure) => {
      for (const letter of letters) context.memory.release(letter);
      for (const letter of pending) audit.end(letter, failure === null);
      credit.release(sizeOf(letters));
      if (failure)
        context.log('error', `Dead letters were lost: ${failure.reason}`, { destination, count: letters.length });
      then();
    });
  }
}

function dispositionFor(context: DeadLetterContext, message: Message, cause: DeadLetterCause): Disposition {
  const strategy = policyFor(context.settings, message.envelope.destination).deadLetterStrategy;
  return dispositionOf(context, message, cause, strategy, null);
}

/** Whether a message that had expired on arrival needs a dead letter for which the store has no space. */
export function lacksSpaceForDeadLetter(context: DeadLetterContext, message: Message): boolean {
  return !context.deadLetters.capacity.isAvailable && dispositionFor(context, message, EXPIRED).kind === 'letter';
}

/** A queue's message has no other copy, so its letter may go further beyond the store's limit than a topic's. */
function hasRoomFor(context: DeadLetterContext, { envelope }: Message): boolean {
  const { capacity } = context.deadLetters;
  if (isQueue(envelope.destination)) return !exceedsInternalLimit(context, capacity.usage, NO_ROOM);
  if (capacity.isAvailable) return true;
  warnOfInternalLimit(context, capacity.usage, NO_ROOM);
  return false;
}

function sizeOf(messages: readonly Message[]): number {
  return messages.reduce((sum, { size }) => sum + size, 0);
}
