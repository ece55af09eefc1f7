import { isQueue } from '../../model/destination.js';
import type { Message } from '../../model/message.js';
import { policyFor } from '../../model/policy-map.js';
import type { Unit } from '../../model/store-operations.js';
import { announceDeadLetter } from '../advisories/events.js';
import type { PendingLetter } from '../dead-letters/audit.js';
import type { Copy } from '../routing/forwarding.js';
import { post } from '../routing/post.js';
import { JOBS } from '../scheduler/job.js';
import type { Actor, Done } from '../system/actor.js';
import type { Address } from '../system/address.js';
import type { Context } from '../system/context.js';
import { isOverdrawn, warnOfOverdraft } from '../system/overdraft.js';
import { deadLetterOf, type Death } from './dead-letter.js';
import { fateOf, recordDeath, type Fate } from './fate.js';

const NO_ROOM = 'Messages that were never stored make no dead letters';

/** Sends dead letters and the jobs of retries on their way, in one unit with the `removal` of the originals. */
export function postDeadLetters(
  sender: Actor,
  letters: readonly Message[],
  requeued: readonly Copy[],
  removal: Unit,
  done: Done,
): void {
  const { context } = sender;
  const copies = letters.flatMap((message): Copy[] =>
    message.envelope.destination === JOBS.destination
      ? [{ message, reach: 'all' }]
      : context.forwarding.copiesOf(message),
  );
  post(sender, copies.concat(requeued), removal, (failure) => {
    if (failure === null) for (const letter of letters) announceDeadLetter(context, letter);
    done(failure);
  });
}

/** Makes the dead letters of messages that are not stored where they are given up. */
export class DeadLetterOutbox {
  /** What a subscriber has lost, by topic and by cause. Only the topic knows whether it has a dead letter already. */
  private lost: Map<Address, Map<Death, Message[]>> | null = null;

  constructor(private readonly sender: Actor) {}

  /** For messages that have expired on arrival. Calls `then` when their letters have arrived, or are lost. */
  expire(messages: readonly Message[], death: Death, then: () => void): void {
    const { context } = this.sender;
    for (const message of messages) recordDeath(context, message, death, fateIn(context, message, death));
    this.write(messages, death, false, then);
  }

  /** For a message that a non-durable subscriber has lost. */
  offer(message: Message, death: Death): void {
    const { context } = this.sender;
    const { offered, credit, losingTopics } = context.deadLetters;
    const fate = fateIn(context, message, death);
    recordDeath(context, message, death, fate);
    if (fate.kind !== 'letter' || (fate.isAudited && offered.has(message))) return;
    offered.add(message);
    const topic = context.routes.get(message.envelope.destination)?.address;
    if (topic === undefined) return this.write([message], death, false, () => {});
    context.memory.hold(message, context.memory.general);
    credit.take(message.size);
    losingTopics.add(topic);
    const byDeath = (this.lost ??= new Map<Address, Map<Death, Message[]>>()).get(topic) ?? new Map<Death, Message[]>();
    this.lost.set(topic, byDeath);
    if (byDeath.get(death)?.push(message) === undefined) byDeath.set(death, [message]);
    context.flushLater(this);
  }

  flush(): void {
    const { sender, lost } = this;
    const { memory, deadLetters } = sender.context;
    this.lost = null;
    for (const [topic, byDeath] of lost ?? []) {
      for (const [death, messages] of byDeath) {
        const release = (): void => {
          for (const message of messages) memory.release(message);
          deadLetters.credit.giveBack(sizeOf(messages));
        };
        // A topic that has been deleted meanwhile makes no letters.
        sender.request(topic, { kind: 'deadLetter', messages, death }, (failure) =>
          failure ? this.write(messages, death, false, release) : release(),
        );
      }
    }
  }

  /** `mayRepeat`: other subscribers may have lost the same messages. */
  write(messages: readonly Message[], death: Death, mayRepeat: boolean, then: () => void): void {
    const { sender } = this;
    const { context } = sender;
    const { audit, credit } = context.deadLetters;
    const letters: Message[] = [];
    const pending: PendingLetter[] = [];
    for (const message of messages) {
      const fate = fateIn(context, message, death);
      if (fate.kind !== 'letter') continue;
      const isAudited = mayRepeat && fate.isAudited;
      if ((isAudited && audit.letterOf(message, null) !== 'none') || !hasRoomFor(context, message)) continue;
      if (isAudited) pending.push(audit.begin(message, null));
      letters.push(deadLetterOf(message, death, fate, null, context.now()));
    }
    const destination = letters[0]?.envelope.destination;
    if (destination === undefined) return then();
    for (const letter of letters) context.memory.hold(letter, context.memory.general);
    credit.take(sizeOf(letters));
    postDeadLetters(sender, letters, [], [], (failure) => {
      for (const letter of letters) context.memory.release(letter);
      for (const letter of pending) audit.end(letter, failure === null);
      credit.giveBack(sizeOf(letters));
      if (failure)
        context.log('error', `Dead letters were lost: ${failure.reason}`, { destination, count: letters.length });
      then();
    });
  }
}

function fateIn(context: Context, message: Message, death: Death): Fate {
  const strategy = policyFor(context.settings, message.envelope.destination).deadLetterStrategy;
  return fateOf(context, message, death, strategy, null);
}

/** Whether a message that has expired on arrival would have a dead letter that the store has no room for. */
export function lacksRoomForLetter(context: Context, message: Message, death: Death): boolean {
  return !context.deadLetters.room.isAvailable && fateIn(context, message, death).kind === 'letter';
}

/** A queue has admitted its message against the store's limit, which a topic need not have done. */
function hasRoomFor(context: Context, { envelope, persistent }: Message): boolean {
  const { room } = context.deadLetters;
  if (persistent && isQueue(envelope.destination)) return !isOverdrawn(context, room.usage, NO_ROOM);
  if (room.isAvailable) return true;
  warnOfOverdraft(context, room.usage, NO_ROOM);
  return false;
}

function sizeOf(messages: readonly Message[]): number {
  return messages.reduce((sum, { size }) => sum + size, 0);
}
