import type { Message } from '../../model/message.js';
import { policyFor } from '../../model/policy-map.js';
import type { Unit } from '../../model/store-operations.js';
import { announceDeadLetter } from '../advisories/events.js';
import type { Copy } from '../routing/forwarding.js';
import { post } from '../routing/post.js';
import { JOBS } from '../scheduler/job.js';
import type { Actor, Done } from '../system/actor.js';
import { isOverdrawn } from '../system/overdraft.js';
import type { Death } from './dead-letter.js';
import { successorOf } from './fate.js';

/** Sends dead letters and the jobs of retries on their way, in one unit with the `removal` of the originals. */
export function postDeadLetters(sender: Actor, letters: readonly Message[], removal: Unit, done: Done): void {
  const { context } = sender;
  const copies = letters.flatMap((message): Copy[] =>
    message.envelope.destination === JOBS.destination
      ? [{ message, reach: 'all' }]
      : context.forwarding.copiesOf(message),
  );
  post(sender, copies, removal, (failure) => {
    if (failure === null) for (const letter of letters) announceDeadLetter(context, letter);
    done(failure);
  });
}

/** Offers messages that were never stored here to the dead letter strategy of their destination. */
export class DeadLetterOutbox {
  private letters: Message[] = [];

  constructor(private readonly sender: Actor) {}

  offer(message: Message, death: Death): void {
    const { context } = this.sender;
    const strategy = policyFor(context.settings, message.envelope.destination).deadLetterStrategy;
    const letter = successorOf(context, message, death, strategy, null);
    const usage = context.settings.persistent ? 'store' : 'memory';
    if (letter === null || isOverdrawn(context, usage, 'Messages that were never stored make no dead letters')) return;
    // Counted until it is stored, so that producers wait if letters pile up.
    context.memory.hold(letter, context.memory.general);
    this.letters.push(letter);
    context.flushLater(this);
  }

  flush(): void {
    this.post(() => {});
  }

  /** Calls `then` when the letters that were still here have arrived, or are lost. */
  post(then: () => void): void {
    const { letters, sender } = this;
    const destination = letters[0]?.envelope.destination;
    if (destination === undefined) return then();
    this.letters = [];
    postDeadLetters(sender, letters, [], (failure) => {
      for (const letter of letters) sender.context.memory.release(letter);
      if (failure) {
        sender.context.log('error', `Dead letters were lost: ${failure.reason}`, {
          destination,
          count: letters.length,
        });
      }
      then();
    });
  }
}
