// What has to hold whenever a consumer is given a message.
import type { Message } from '../../../model/message.js';
import type { Reader } from '../clients/reader.js';
import { isLetterQueue, isTopic, type Place } from '../names.js';
import type { World } from '../world.js';
import type { Copy, Delivery, Sent } from './records.js';
import { broken } from './violation.js';

/** Messages of this group end it and start it afresh, so it has no lasting owner. */
export const RESTLESS_GROUP = 'restless';

export function checkDelivery(
  world: World,
  reader: Reader,
  place: Place,
  message: Message,
  redeliveries: number,
): Omit<Delivery, 'dispatch'> {
  const { model, coverage } = world;
  const { options } = reader;
  const { sent, copy } = model.find(message, place);
  const event = `${reader.name} got ${sent.name} from ${place}`;
  world.trace?.(`${event}, redelivered ${redeliveries} times`);
  if (!reader.reads(place) || !reader.selects(sent)) broken('dispatch', `${event}, which it did not ask for`);
  const expiration = Number(message.envelope.expiration) || Infinity;
  if (expiration < Math.max(reader.requestTime, model.restTime, sent.time)) broken('dispatch', `${event}, expired`);
  model.appeared(sent, event);
  if (sent.transaction && copy?.isStored !== true) model.checkWhole(sent.transaction);
  if (options.selector !== null) coverage.count('delivery: selected');
  if (options.destinations.length > 1 || !options.destinations.includes(message.envelope.destination)) {
    coverage.count('delivery: by wildcard or composite');
  }

  if (options.browser || isTopic(place)) {
    checkShown(world, reader, place, sent, copy, event);
    return { place: null, copy: null, isStored: false };
  }
  if (isLetterQueue(place)) coverage.count('delivery: dead letter');
  if (copy === null) return { place, copy, isStored: true };

  checkFree(world, copy, place, event);
  checkRedeliveries(world, copy, redeliveries, event);
  // A subscription that was made after the first try gets the message from its resend, behind later ones.
  const isLateComer = sent.wasResent && !copy.isOwed;
  if (!copy.wasDelivered && copy.moves === 0 && !isLateComer) checkOrder(world, reader, place, sent, event);
  if (world.plan.uses.priorities) checkPriority(world, reader, copy, event);
  if (reader.subscription === null) checkOwnership(world, reader, copy, event);
  else coverage.count('delivery: durable');
  if (sent.sentAt < model.startedAt) coverage.count('delivery: after a crash');
  copy.wasDelivered = true;
  copy.holder = reader;
  copy.claim = null;
  copy.stirredAt = model.tick();
  return { place, copy, isStored: copy.isStored };
}

/** A browse shows all that was in the queue from its beginning to its end, whoever had it meanwhile. */
export function checkBrowse(world: World, browser: Reader) {
  const { model } = world;
  for (const copy of model.copies) {
    const { place, sent } = copy;
    if (!browser.reads(place) || !browser.selects(sent) || browser.seen.get(place)?.has(sent)) continue;
    if (model.hasWaitedSince(copy, browser.requestedAt) || hasBeenHeldSince(world, copy, browser.requestedAt)) {
      broken('liveness', `${browser.name} has browsed, and was not shown ${copy.name}`);
    }
  }
  world.coverage.count('browse: complete');
}

/** Where there are XA branches, a prepared one may have hidden it when the browse began. */
function hasBeenHeldSince({ model, plan }: World, copy: Copy, moment: number) {
  if (plan.uses.xa || copy.moves > 0 || copy.sent.isFiring || copy.sent.wasResent) return false;
  return copy.claim === null && copy.sent.acceptedAt < moment && model.isSurelyThere(copy);
}

function checkShown(world: World, reader: Reader, place: Place, sent: Sent, copy: Copy | null, event: string) {
  const seen = reader.seen.get(place) ?? new Set<Sent>();
  reader.seen.set(place, seen);
  const isRepeat = seen.has(sent);
  seen.add(sent);
  if (reader.options.browser) {
    world.coverage.count('delivery: browsed');
    if (isRepeat && copy?.moves === 0 && !world.model.mayHaveMet(copy, 'move')) broken('no-return', `${event} twice`);
    return;
  }
  world.coverage.count('delivery: published');
  const { draft } = sent;
  if (!draft.targets.some((target) => target === place)) broken('no-invention', `${event}, where it was not sent`);
  const isOwn = draft.connectionId === reader.visit.connectionId && draft.schedule === null;
  if (isOwn && reader.options.noLocal) broken('dispatch', `${event}, which is its own`);
  if (sent.wasResent) return;
  if (isRepeat) broken('no-return', `${event} twice`);
  if (!sent.isFiring && sent.acceptedAt < reader.requestedAt)
    broken('no-invention', `${event}, which is older than itself`);
  checkOrder(world, reader, place, sent, event);
}

function checkFree({ model }: World, copy: Copy, place: Place, event: string) {
  if (copy.isSpent || copy.isGone)
    broken('no-return', `${event}, which had ${copy.claim ? 'been acknowledged' : 'gone'}`);
  if (copy.claim?.transaction) model.learn(copy.claim.transaction, false, event);
  else if (copy.holder?.isLeaving === false) broken('dispatch', `${event}, which ${copy.holder.name} has`);
  if (!copy.isPersistent && !copy.isStored) model.locate(copy, place);
  else if (!copy.isStored || copy.place !== place) broken('durability', `${event}, where the disk does not have it`);
}

function checkRedeliveries({ model, coverage }: World, copy: Copy, redeliveries: number, event: string) {
  if (redeliveries > 0) coverage.count('delivery: redelivered');
  if (redeliveries === 0 && copy.mustBeMarkedRedelivered) broken('counters', `${event} again, but not marked so`);
  if (redeliveries > 0 && !copy.wasDelivered && copy.sent.sentAt > model.startedAt) {
    broken('counters', `${event} for the first time, but marked as redelivered`);
  }
}

function checkOrder(world: World, reader: Reader, place: Place, sent: Sent, event: string) {
  // Its first attempt may have been refused unheard, and a later message stored.
  const mayBeLate = sent.wasResent && (world.plan.refusesWhenFull || world.plan.uses.storeFailures);
  if (sent.isFiring || mayBeLate) return;
  const { producerId, persistent, priority, group } = sent.draft;
  const stream = [place, producerId, persistent, world.plan.uses.priorities && priority, group].join();
  if (sent.sentAt > (reader.latest.get(stream) ?? 0)) {
    world.coverage.count('check: order');
    reader.latest.set(stream, sent.sentAt);
    return;
  }
  // It may have been on its way to a consumer that closed.
  const since = Math.max(sent.sentAt, reader.requestedAt);
  const mayHaveReturned = world.readers.some(
    (other) => other !== reader && other.isLeaving && other.leftAt > since && other.consumes(place),
  );
  if (!mayHaveReturned) broken('order', `${event} after a later message of its producer`);
}

function checkPriority(world: World, reader: Reader, copy: Copy, event: string) {
  const { priority } = copy.sent.draft;
  const lowest = reader.lowestPriority.get(copy.place) ?? priority;
  reader.lowestPriority.set(copy.place, Math.min(lowest, priority));
  const { isFiring, wasResent, acceptedAt } = copy.sent;
  if (copy.wasDelivered || copy.moves > 0 || isFiring || wasResent || acceptedAt > reader.requestedAt) return;
  if (world.wasRead(copy.place, reader.requestedAt, reader)) return;
  world.coverage.count('check: priority');
  if (priority > lowest) broken('order', `${event} after one of lower priority`);
}

function checkOwnership(world: World, reader: Reader, { place, sent }: Copy, event: string) {
  if (reader.isLeaving) return;
  const exclusives = world.readers.filter((other) => other.options.exclusive && other.consumes(place));
  for (const owner of exclusives) {
    if (owner.isLeaving || owner.openedAt > sent.sentAt) continue;
    world.coverage.count('check: exclusive');
    const outranks = owner.openedAt < reader.requestedAt && owner.options.priority >= reader.options.priority;
    // Wildcard consumers join a new queue in any order.
    const isFirst = outranks && owner.options.destinations.some((name) => name === place);
    if (!reader.options.exclusive || isFirst) broken('dispatch', `${event}, which is ${owner.name}'s alone`);
  }
  const { group } = sent.draft;
  if (group === null || group === RESTLESS_GROUP || exclusives.length > 0) return;
  const owner = world.groupOwners.get(`${group} ${place}`);
  world.groupOwners.set(`${group} ${place}`, reader);
  if (owner === undefined || owner.isLeaving) return;
  world.coverage.count('check: group');
  if (owner !== reader) broken('dispatch', `${event}, though its group is with ${owner.name}`);
}
