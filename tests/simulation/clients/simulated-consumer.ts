import type { ConsumerLink, ConsumerOptions, LastDelivered } from '../../../actors/client.js';
import type { Message } from '../../../model/message/message.js';
import { checkBrowse, checkDelivery } from '../model/delivery-checks.js';
import type { AckRecord, Delivery, ConsumerState, SentMessage } from '../model/records.js';
import { violated } from '../model/violation.js';
import { subscriptionQueue, isTopic, matches, type MessageLocation } from '../destinations.js';
import type { SimulatedConnection } from './simulated-connection.js';

/** A consumer or a browser. It shows each delivery to the model. */
export class SimulatedConsumer implements ConsumerLink, ConsumerState {
  readonly name: string;
  /** What it has yet to acknowledge, in the order of dispatch. */
  unacknowledged: Delivery[] = [];
  /** How many of its deliveries transactions have acknowledged, and may yet give back. */
  held = 0;
  /** By how much the client has let the window grow, at most. */
  prefetchExtension = 0;
  pull: 'none' | 'indefinite' | 'timed' = 'none';
  /** Acknowledgements that no answer has covered yet. */
  unconfirmed: AckRecord[] = [];

  readonly requestedAt: number;
  readonly requestTime: number;
  openedAt = Infinity;
  isClosing = false;
  closedAt = Infinity;
  /** From a topic, or as a browser, by place. */
  readonly seen = new Map<MessageLocation, Set<SentMessage>>();
  /** For each stream, the latest send of which it had the first delivery. */
  readonly latest = new Map<string, number>();
  readonly lowestPriority = new Map<MessageLocation, number>();
  private isHeard = true;

  constructor(
    readonly connection: SimulatedConnection,
    readonly options: ConsumerOptions & { readonly prefetch: number },
  ) {
    const { model } = connection.simulation;
    this.name = options.id;
    this.requestedAt = model.tick();
    this.requestTime = model.now();
  }

  /** As `<client id>:<name>`. */
  get subscription() {
    const { durableName } = this.options;
    return durableName === null ? null : `${this.connection.client.clientId}:${durableName}`;
  }

  get hasRoom() {
    const { prefetch } = this.options;
    return prefetch === 0 ? this.pull === 'indefinite' : this.unacknowledged.length + this.held < prefetch;
  }

  /** Whether it is given messages of this queue or subscription queue for good. */
  consumes(location: MessageLocation) {
    return !this.options.browser && !isTopic(location) && this.reads(location);
  }

  reads(location: MessageLocation) {
    const { subscription } = this;
    return this.options.destinations.some((name) =>
      matches(subscription ? subscriptionQueue(subscription, name) : name, location),
    );
  }

  selects({ spec }: SentMessage) {
    return spec.isRed || this.options.selector === null;
  }

  deliver(message: Message, dispatch: number, redeliveries: number) {
    const { connection, options, subscription } = this;
    if (this.openedAt === Infinity) violated('order', `${this.name} got a message before its confirmation`);
    if (this.closedAt < Infinity) violated('order', `${this.name} got a message after its close was confirmed`);
    const fits =
      options.prefetch === 0
        ? this.pull !== 'none'
        : this.unacknowledged.length < options.prefetch + this.prefetchExtension;
    if (!fits) violated('dispatch', `${this.name} got more than its prefetch of ${options.prefetch}`);
    if (this.pull !== 'none') connection.simulation.coverage.count('delivery: pulled');
    this.pull = 'none';
    connection.hasOutput = true;
    const { destination } = message.envelope;
    const location = subscription === null ? destination : subscriptionQueue(subscription, destination);
    this.unacknowledged.push({
      dispatch,
      ...checkDelivery(connection.simulation, this, location, message, redeliveries),
    });
    connection.simulation.progress++;
    if (this.isClosing && this.isHeard) this.drained();
  }

  deliverNothing() {
    this.pull = 'none';
    if (this.options.browser) checkBrowse(this.connection.simulation, this);
  }

  requirePull() {
    violated('dispatch', `${this.name} was told to pull`);
  }

  abort(reason: string) {
    violated('dispatch', `${this.name} was aborted: ${reason}`);
  }

  /** Without acknowledgements, what the socket has taken is consumed. */
  drained() {
    if (!this.options.autoAcknowledge) return;
    const { model, coverage } = this.connection.simulation;
    for (const delivery of this.unacknowledged.splice(0)) {
      coverage.count('acknowledgement: automatic');
      this.unconfirmed.push(model.recordAck(delivery, 'consumed', null));
    }
  }

  /** `isHeard`: the client goes on reading until the answer. */
  beginClose(lastSeen: LastDelivered, isHeard: boolean) {
    if (this.isClosing) return;
    this.isClosing = true;
    this.isHeard = isHeard;
    if (isHeard) this.drained();
    for (const { copy, dispatch } of this.unacknowledged) {
      const wasSeen = lastSeen === 'unknown' || (lastSeen !== 'none' && dispatch <= lastSeen);
      if (copy?.holder === this && wasSeen) copy.mustBeMarkedRedelivered = true;
    }
  }
}
