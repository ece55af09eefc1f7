import type { Destination } from '../../model/destination.js';
import type { Message } from '../../model/message.js';
import { policyFor } from '../../model/policy-map.js';
import type { Unit } from '../../model/store-operations.js';
import { gather, type Actor, type Done } from '../system/actor.js';
import { REGISTRY, STORE } from '../system/address.js';
import { deadLetterOf, type Death } from './dead-letter.js';

/** For each sender, the posts that wait for a destination to be made. Later ones join them, so as to stay in order. */
const awaitingCreation = new WeakMap<Actor, Map<Destination, Done[]>>();

/** Moves dead letters to their destination, making it if need be, in one unit with the `removal` of the originals. */
export function postDeadLetters(
  sender: Actor,
  destination: Destination,
  letters: readonly Message[],
  removal: Unit,
  done: Done,
): void {
  const { context } = sender;
  const route = context.routes.get(destination);
  if (route === undefined || awaitingCreation.get(sender)?.has(destination)) {
    afterCreation(sender, destination, (failure) => {
      if (failure) done(failure);
      else postDeadLetters(sender, destination, letters, removal, done);
    });
  } else if (removal.length === 0) {
    sender.request(route.address, { kind: 'adopt', messages: letters, joint: null }, done);
  } else {
    const joint = { id: context.newAddress(), parts: 2 };
    // The store's answer speaks for both parts.
    sender.request(route.address, { kind: 'adopt', messages: letters, joint }, () => {});
    sender.request(STORE, { kind: 'write', unit: removal, urgent: false, joint }, done);
  }
}

function afterCreation(sender: Actor, destination: Destination, done: Done): void {
  const creations = awaitingCreation.get(sender) ?? new Map<Destination, Done[]>();
  const waiters = creations.get(destination) ?? [];
  if (waiters.push(done) > 1) return;
  awaitingCreation.set(sender, creations.set(destination, waiters));
  sender.request(REGISTRY, { kind: 'create', destination, owner: null }, (failure) => {
    creations.delete(destination);
    for (const waiter of waiters) waiter(failure);
  });
}

/** Offers messages that were never stored here to the dead letter strategy of their destination. */
export class DeadLetterOutbox {
  private readonly letters = new Map<Destination, Message[]>();

  constructor(private readonly sender: Actor) {}

  offer(message: Message, death: Death): void {
    const { context } = this.sender;
    const strategy = policyFor(context.settings, message.envelope.destination).deadLetterStrategy;
    const letter = deadLetterOf(message, death, strategy, null, context.now());
    if (letter === null) return;
    // Counted until it is stored, so that producers wait if letters pile up.
    context.memory.hold(letter, context.memory.general);
    const { destination } = letter.envelope;
    const batch = this.letters.get(destination);
    if (batch) batch.push(letter);
    else this.letters.set(destination, [letter]);
    context.flushLater(this);
  }

  flush(): void {
    this.post(() => {});
  }

  /** Calls `then` when the letters that were still here have arrived, or are lost. */
  post(then: () => void): void {
    const { context } = this.sender;
    const batches = [...this.letters];
    this.letters.clear();
    gather(
      batches,
      ([destination, letters], posted) =>
        postDeadLetters(this.sender, destination, letters, [], (failure) => {
          for (const letter of letters) context.memory.release(letter);
          if (failure) {
            context.log('error', `Dead letters were lost: ${failure.reason}`, { destination, count: letters.length });
          }
          posted(null);
        }),
      then,
    );
  }
}
