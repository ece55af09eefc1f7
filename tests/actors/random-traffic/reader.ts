import assert from 'node:assert/strict';
import type { ConsumerOptions } from '../../../actors/client.js';
import type { Destination } from '../../../model/destination.js';
import type { Message } from '../../../model/message.js';
import { Consumer, type Client } from '../client.js';
import { Outcome, type Copy } from './model.js';
import { DEAD_LETTERS, isTracked, matches, type World } from './world.js';

export interface InHand {
  readonly dispatch: number;
  /** Null where the broker keeps nothing, or the model does not follow it. */
  readonly copy: Copy | null;
}

/** A consumer that checks each delivery against the model. */
export class Reader extends Consumer {
  /** What it has yet to acknowledge, in the order of dispatch. */
  inHand: InHand[] = [];
  openedAt = Infinity;
  isLeaving = false;
  leftAt = Infinity;
  private readonly published = new Set<string>();
  private readonly latest = new Map<string, number>();

  constructor(
    private readonly world: World,
    client: Client,
    destinations: Destination[],
    options: Partial<ConsumerOptions>,
  ) {
    super(client, destinations, options);
    world.readers.push(this);
  }

  reads(destination: string) {
    return this.options.destinations.some((pattern) => matches(pattern, destination));
  }

  override deliver(message: Message, dispatch: number, redeliveries: number, startsGroup: boolean) {
    super.deliver(message, dispatch, redeliveries, startsGroup);
    assert.ok(this.openedAt < Infinity, 'a delivery came before the answer to the subscription');
    assert.equal(this.leftAt, Infinity, 'a delivery came after the answer to the close');
    const copy = this.check(message);
    if (this.options.autoAcknowledge) copy?.acknowledgements.push(new Outcome(`the writing of ${copy.name}`));
    else this.inHand.push({ dispatch, copy });
  }

  /** A topic's subscriber is owed all that was sent after its subscription was confirmed. */
  checkNothingWasMissed() {
    if (this.options.durableName !== null) return;
    for (const [name, { destination, sentAt, expires, isRed, outcome }] of this.world.sent) {
      const isOwed = sentAt > this.openedAt && !expires && (isRed || this.options.selector === null);
      if (isOwed && destination.startsWith('topic') && this.reads(destination) && !this.published.has(name)) {
        outcome.learn(false, `a subscriber missed ${name}`);
      }
    }
  }

  private check(message: Message) {
    const { model } = this.world;
    const { destination, body } = message.envelope;
    const text = Buffer.from(body ?? []).toString();
    assert.ok(this.reads(destination), `${text} came from ${destination}`);
    if (destination === DEAD_LETTERS) return this.checkLetter(message, text);
    if (!isTracked(destination)) return null;

    const name = `${text} to ${destination}`;
    const sent = this.world.sent.get(name);
    assert.ok(sent, `${name} was never sent`);
    assert.ok(sent.isRed || this.options.selector === null, `${name} is not what the selector asks for`);
    const { durableName, browser } = this.options;
    if (browser || (destination.startsWith('topic') && durableName === null)) {
      assert.ok(!this.published.has(name), `${name} came twice`);
      this.published.add(name);
      sent.outcome.learn(true, `${name} came`);
      this.checkOrder(sent.stream, sent.sentAt, name);
      return null;
    }
    const copy = model.copyOf(durableName === null ? destination : `${durableName} of ${destination}`, text);
    model.delivered(copy, this);
    // A consumer that left may have had it on the way, and then it is no first delivery.
    const mayHaveReturned = this.world.readers.some(
      (other) => other !== this && other.isLeaving && other.leftAt > sent.sentAt && other.reads(destination),
    );
    if (!mayHaveReturned) this.checkOrder(sent.stream, sent.sentAt, name);
    return copy;
  }

  private checkOrder(stream: string, sentAt: number, name: string) {
    assert.ok(sentAt > (this.latest.get(stream) ?? 0), `${name} was overtaken`);
    this.latest.set(stream, sentAt);
  }

  /** A poisoned message's letter is known by the cause that its acknowledgement gave. */
  private checkLetter(message: Message, text: string) {
    const { model } = this.world;
    const cause = message.properties.get('dlqDeliveryFailureCause');
    assert.ok(cause?.type === 'string');
    if (cause.value.startsWith('poison')) {
      const copy = model.copyOf(DEAD_LETTERS, cause.value);
      model.delivered(copy, this);
      return copy;
    }
    const origin = message.envelope.headers.originalDestination ?? '';
    if (origin.startsWith('queue') && isTracked(origin)) model.expired(model.copyOf(origin, text));
    return null;
  }
}
