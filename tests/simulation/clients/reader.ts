import type { ConsumerLink, ConsumerOptions, LastSeen } from '../../../actors/client.js';
import type { Message } from '../../../model/message.js';
import { checkBrowse, checkDelivery } from '../model/deliveries.js';
import type { Claim, Delivery, Holder, Sent } from '../model/records.js';
import { broken } from '../model/violation.js';
import { holding, isTopic, matches, type Place } from '../names.js';
import type { Visit } from './visit.js';

/** A consumer or a browser. It shows each delivery to the model. */
export class Reader implements ConsumerLink, Holder {
  readonly name: string;
  /** What it has yet to acknowledge, in the order of dispatch. */
  inHand: Delivery[] = [];
  /** How many of its deliveries transactions have acknowledged, and may yet give back. */
  held = 0;
  /** By how much the client has let the window grow, at most. */
  extension = 0;
  pull: 'none' | 'patient' | 'brief' = 'none';
  /** Acknowledgements that no answer has covered yet. */
  unconfirmed: Claim[] = [];

  readonly requestedAt: number;
  readonly requestTime: number;
  openedAt = Infinity;
  isLeaving = false;
  leftAt = Infinity;
  /** From a topic, or as a browser, by place. */
  readonly seen = new Map<Place, Set<Sent>>();
  /** For each stream, the latest send of which it had the first delivery. */
  readonly latest = new Map<string, number>();
  readonly lowestPriority = new Map<Place, number>();
  private isHeard = true;

  constructor(
    readonly visit: Visit,
    readonly options: ConsumerOptions & { readonly prefetch: number },
  ) {
    const { model } = visit.world;
    this.name = options.id;
    this.requestedAt = model.tick();
    this.requestTime = model.now();
  }

  /** As `<client id>:<name>`. */
  get subscription() {
    const { durableName } = this.options;
    return durableName === null ? null : `${this.visit.user.clientId}:${durableName}`;
  }

  get hasRoom() {
    const { prefetch } = this.options;
    return prefetch === 0 ? this.pull === 'patient' : this.inHand.length + this.held < prefetch;
  }

  /** Whether it is given messages of this queue or holding for good. */
  consumes(place: Place) {
    return !this.options.browser && !isTopic(place) && this.reads(place);
  }

  reads(place: Place) {
    const { subscription } = this;
    return this.options.destinations.some((name) => matches(subscription ? holding(subscription, name) : name, place));
  }

  selects({ draft }: Sent) {
    return draft.isRed || this.options.selector === null;
  }

  deliver(message: Message, dispatch: number, redeliveries: number) {
    const { visit, options, subscription } = this;
    if (this.openedAt === Infinity) broken('order', `${this.name} got a message before its confirmation`);
    if (this.leftAt < Infinity) broken('order', `${this.name} got a message after its close was confirmed`);
    const fits = options.prefetch === 0 ? this.pull !== 'none' : this.inHand.length < options.prefetch + this.extension;
    if (!fits) broken('dispatch', `${this.name} got more than its prefetch of ${options.prefetch}`);
    if (this.pull !== 'none') visit.world.coverage.count('delivery: pulled');
    this.pull = 'none';
    visit.hasOutput = true;
    const { destination } = message.envelope;
    const place = subscription === null ? destination : holding(subscription, destination);
    this.inHand.push({ dispatch, ...checkDelivery(visit.world, this, place, message, redeliveries) });
    visit.world.progress++;
    if (this.isLeaving && this.isHeard) this.drained();
  }

  deliverNothing() {
    this.pull = 'none';
    if (this.options.browser) checkBrowse(this.visit.world, this);
  }

  requirePull() {
    broken('dispatch', `${this.name} was told to pull`);
  }

  abort(reason: string) {
    broken('dispatch', `${this.name} was aborted: ${reason}`);
  }

  /** Without acknowledgements, what the socket has taken is consumed. */
  drained() {
    if (!this.options.autoAcknowledge) return;
    const { model, coverage } = this.visit.world;
    for (const delivery of this.inHand.splice(0)) {
      coverage.count('acknowledgement: automatic');
      this.unconfirmed.push(model.claim(delivery, 'consumed', null));
    }
  }

  /** `isHeard`: the client goes on reading until the answer. */
  leave(lastSeen: LastSeen, isHeard: boolean) {
    if (this.isLeaving) return;
    this.isLeaving = true;
    this.isHeard = isHeard;
    if (isHeard) this.drained();
    for (const { copy, dispatch } of this.inHand) {
      const wasSeen = lastSeen === 'unknown' || (lastSeen !== 'none' && dispatch <= lastSeen);
      if (copy?.holder === this && wasSeen) copy.mustBeMarkedRedelivered = true;
    }
  }
}
