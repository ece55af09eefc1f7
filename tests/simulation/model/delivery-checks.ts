// What has to hold whenever a consumer is given a message.
import type { Message } from '../../../model/message/message.js';
import type { SimulatedConsumer } from '../clients/simulated-consumer.js';
import { isDeadLetterQueue, isTopic, type MessageLocation } from '../destinations.js';
import type { Simulation } from '../simulation.js';
import type { MessageCopy, Delivery, SentMessage } from './records.js';
import { violated } from './violation.js';

/** Messages of this group end it and start it afresh, so it has no lasting owner. */
export const RESETTING_GROUP = 'restless';

export function checkDelivery(
  simulation: Simulation,
  reader: SimulatedConsumer,
  place: MessageLocation,
  message: Message,
  redeliveries: number,
): Omit<Delivery, 'dispatch'> {
  const { model, coverage } = simulation;
  const { options } = reader;
  const { sent, copy } = model.find(message, place);
  const event = `${reader.name} got ${sent.name} from ${place}`;
  simulation.trace?.(`${event}, redelivered ${redeliveries} times`);
  if (!reader.reads(place) || !reader.selects(sent)) violated('dispatch', `${event}, which it did not ask for`);
  const expiration = Number(message.envelope.expiration) || Infinity;
  if (expiration < Math.max(reader.requestTime, model.restTime, sent.time)) violated('dispatch', `${event}, expired`);
  model.appeared(sent, event);
  if (sent.transaction && copy?.isStored !== true) model.checkAtomic(sent.transaction);
  if (options.selector !== null) coverage.count('delivery: selected');
  if (options.destinations.length > 1 || !options.destinations.includes(message.envelope.destination)) {
    coverage.count('delivery: by wildcard or composite');
  }

  if (options.browser || isTopic(place)) {
    checkShown(simulation, reader, place, sent, copy, event);
    return { place: null, copy: null, isStored: false };
  }
  if (isDeadLetterQueue(place)) coverage.count('delivery: dead letter');
  if (copy === null) return { place, copy, isStored: true };

  checkFree(simulation, copy, place, event);
  checkRedeliveries(simulation, copy, redeliveries, event);
  // A subscription that was made after the first try gets the message from its resend, behind later ones.
  const isLateComer = sent.wasResent && !copy.isRequired;
  if (!copy.wasDelivered && copy.moves === 0 && !isLateComer) checkOrder(simulation, reader, place, sent, event);
  if (simulation.plan.uses.priorities) checkPriority(simulation, reader, copy, event);
  if (reader.subscription === null) checkOwnership(simulation, reader, copy, event);
  else coverage.count('delivery: durable');
  if (sent.sentAt < model.startedAt) coverage.count('delivery: after a crash');
  copy.wasDelivered = true;
  copy.holder = reader;
  copy.claim = null;
  copy.lastChangedAt = model.tick();
  return { place, copy, isStored: copy.isStored };
}

/** A browse shows all that was in the queue from its beginning to its end, whoever had it meanwhile. */
export function checkBrowse(simulation: Simulation, browser: SimulatedConsumer) {
  const { model } = simulation;
  for (const copy of model.copies) {
    const { place, sent } = copy;
    if (!browser.reads(place) || !browser.selects(sent) || browser.seen.get(place)?.has(sent)) continue;
    if (model.hasWaitedSince(copy, browser.requestedAt) || hasBeenHeldSince(simulation, copy, browser.requestedAt)) {
      violated('liveness', `${browser.name} has browsed, and was not shown ${copy.name}`);
    }
  }
  simulation.coverage.count('browse: complete');
}

/** Where there are XA branches, a prepared one may have hidden it when the browse began. */
function hasBeenHeldSince({ model, plan }: Simulation, copy: MessageCopy, moment: number) {
  if (plan.uses.xa || copy.moves > 0 || copy.sent.isFiring || copy.sent.wasResent) return false;
  return copy.claim === null && copy.sent.acceptedAt < moment && model.isSurelyThere(copy);
}

function checkShown(
  simulation: Simulation,
  reader: SimulatedConsumer,
  place: MessageLocation,
  sent: SentMessage,
  copy: MessageCopy | null,
  event: string,
) {
  const seen = reader.seen.get(place) ?? new Set<SentMessage>();
  reader.seen.set(place, seen);
  const isRepeat = seen.has(sent);
  seen.add(sent);
  if (reader.options.browser) {
    simulation.coverage.count('delivery: browsed');
    if (isRepeat && copy?.moves === 0 && !simulation.model.mayBeAffectedBy(copy, 'move'))
      violated('no-return', `${event} twice`);
    return;
  }
  simulation.coverage.count('delivery: published');
  const { draft } = sent;
  if (!draft.targets.some((target) => target === place)) violated('no-invention', `${event}, where it was not sent`);
  const isOwn = draft.connectionId === reader.connection.connectionId && draft.schedule === null;
  if (isOwn && reader.options.noLocal) violated('dispatch', `${event}, which is its own`);
  if (sent.wasResent) return;
  if (isRepeat) violated('no-return', `${event} twice`);
  if (!sent.isFiring && sent.acceptedAt < reader.requestedAt)
    violated('no-invention', `${event}, which is older than itself`);
  checkOrder(simulation, reader, place, sent, event);
}

function checkFree({ model }: Simulation, copy: MessageCopy, place: MessageLocation, event: string) {
  if (copy.isAcknowledged || copy.isGone)
    violated('no-return', `${event}, which had ${copy.claim ? 'been acknowledged' : 'gone'}`);
  if (copy.claim?.transaction) model.recordOutcome(copy.claim.transaction, false, event);
  else if (copy.holder?.isClosing === false) violated('dispatch', `${event}, which ${copy.holder.name} has`);
  if (!copy.isPersistent && !copy.isStored) model.locate(copy, place);
  else if (!copy.isStored || copy.place !== place) violated('durability', `${event}, where the disk does not have it`);
}

function checkRedeliveries({ model, coverage }: Simulation, copy: MessageCopy, redeliveries: number, event: string) {
  if (redeliveries > 0) coverage.count('delivery: redelivered');
  if (redeliveries === 0 && copy.mustBeMarkedRedelivered) violated('counters', `${event} again, but not marked so`);
  if (redeliveries > 0 && !copy.wasDelivered && copy.sent.sentAt > model.startedAt) {
    violated('counters', `${event} for the first time, but marked as redelivered`);
  }
}

function checkOrder(
  simulation: Simulation,
  reader: SimulatedConsumer,
  place: MessageLocation,
  sent: SentMessage,
  event: string,
) {
  // Its first attempt may have been refused unheard, and a later message stored.
  const mayBeLate = sent.wasResent && (simulation.plan.refusesWhenFull || simulation.plan.uses.storeFailures);
  if (sent.isFiring || mayBeLate) return;
  const { producerId, persistent, priority, group } = sent.draft;
  const stream = [place, producerId, persistent, simulation.plan.uses.priorities && priority, group].join();
  if (sent.sentAt > (reader.latest.get(stream) ?? 0)) {
    simulation.coverage.count('check: order');
    reader.latest.set(stream, sent.sentAt);
    return;
  }
  // It may have been on its way to a consumer that closed.
  const since = Math.max(sent.sentAt, reader.requestedAt);
  const mayHaveReturned = simulation.readers.some(
    (other) => other !== reader && other.isClosing && other.closedAt > since && other.consumes(place),
  );
  if (!mayHaveReturned) violated('order', `${event} after a later message of its producer`);
}

function checkPriority(simulation: Simulation, reader: SimulatedConsumer, copy: MessageCopy, event: string) {
  const { priority } = copy.sent.draft;
  const lowest = reader.lowestPriority.get(copy.place) ?? priority;
  reader.lowestPriority.set(copy.place, Math.min(lowest, priority));
  const { isFiring, wasResent, acceptedAt } = copy.sent;
  if (copy.wasDelivered || copy.moves > 0 || isFiring || wasResent || acceptedAt > reader.requestedAt) return;
  if (simulation.wasRead(copy.place, reader.requestedAt, reader)) return;
  simulation.coverage.count('check: priority');
  if (priority > lowest) violated('order', `${event} after one of lower priority`);
}

function checkOwnership(
  simulation: Simulation,
  reader: SimulatedConsumer,
  { place, sent }: MessageCopy,
  event: string,
) {
  if (reader.isClosing) return;
  const exclusives = simulation.readers.filter((other) => other.options.exclusive && other.consumes(place));
  for (const owner of exclusives) {
    if (owner.isClosing || owner.openedAt > sent.sentAt) continue;
    simulation.coverage.count('check: exclusive');
    const outranks = owner.openedAt < reader.requestedAt && owner.options.priority >= reader.options.priority;
    // Wildcard consumers join a new queue in any order.
    const isFirst = outranks && owner.options.destinations.some((name) => name === place);
    if (!reader.options.exclusive || isFirst) violated('dispatch', `${event}, which is ${owner.name}'s alone`);
  }
  const { group } = sent.draft;
  if (group === null || group === RESETTING_GROUP || exclusives.length > 0) return;
  const owner = simulation.groupOwners.get(`${group} ${place}`);
  simulation.groupOwners.set(`${group} ${place}`, reader);
  if (owner === undefined || owner.isClosing) return;
  simulation.coverage.count('check: group');
  if (owner !== reader) violated('dispatch', `${event}, though its group is with ${owner.name}`);
}
