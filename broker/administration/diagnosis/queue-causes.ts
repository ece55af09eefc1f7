import type { DispatchAnalysis, ConsumerAnalysis } from '../../../actors/admin/admin-mail.js';
import type { ConsumerReport } from '../../../actors/system/reports.js';
import { messageIdOf } from '../../../model/message/envelope.js';
import { quote } from '../../../model/errors.js';
import { Message } from '../../../model/message/message.js';
import type { DestinationSnapshot } from './destination-snapshot.js';
import { plainObjectOf } from '../message-view.js';
import { adviceOnStall, stallsOf } from './stalls.js';
import { canReceive, NOT_TRANSIENT, lastProgressOf, type CandidateFinding } from './candidate-finding.js';
import { consumerName, pluralize, duration, describeUnacknowledged, evidenceLines, waiting } from './wording.js';

const MAX_SHOWN_PROPERTY_CHARACTERS = 500;
const MAX_STALLED_OWNERS = 5;

/** A consumer from both sides: its own, and the queue's. */
interface Reader {
  readonly consumer: ConsumerReport;
  readonly holder: ConsumerAnalysis;
}

/** Why a queue's messages do not reach its consumers. */
export function queueCauses(facts: DestinationSnapshot, examination: DispatchAnalysis): CandidateFinding[] {
  const { view, now } = facts;
  const consumerAt = new Map(facts.consumers.map((consumer) => [consumer.address, consumer]));
  const readers = examination.consumers.flatMap((holder) => {
    const consumer = consumerAt.get(holder.address);
    return consumer && holder.isConsuming ? { consumer, holder } : [];
  });
  if (view.waiting === 0) return examination.exclusiveOwner === null ? hoarding(readers, now) : [];
  if (readers.length === 0) return [noConsumer(facts)];
  if (examination.isDispatchHeldBack) return [awaitingConsumers(facts)];
  const owner = readers.find(({ holder }) => holder.address === examination.exclusiveOwner);
  if (owner)
    return [...ownerStall(facts, owner, readers.length, examination), ...unselected(facts, readers, examination)];
  return [...unselected(facts, readers, examination), ...stalledReaders(facts, readers)];
}

function noConsumer({ view, now }: DestinationSnapshot): CandidateFinding {
  const age = view.oldestMessageAt === null ? [] : [`The oldest arrived ${duration(now - view.oldestMessageAt)} ago.`];
  return {
    cause: 'no-consumer',
    summary: `${waiting(view.waiting)}, and the queue has no consumer.`,
    evidence: [...age, `It has dispatched ${pluralize(view.dispatched, 'message')} since the broker started.`],
    advice: view.isDeadLetterQueue
      ? 'These are dead letters. Mend their cause and retry them, or purge them.'
      : 'Start a consumer. If one runs, check that it names this queue exactly, and not a topic of the same name.',
    since: NOT_TRANSIENT,
  };
}

function awaitingConsumers({ view }: DestinationSnapshot): CandidateFinding {
  return {
    cause: 'awaiting-consumers',
    summary: `${waiting(view.waiting)}, and the queue's policy holds dispatch back until more consumers have come.`,
    evidence: [`It has ${pluralize(view.consumers, 'consumer')}.`],
    advice: 'Start the other consumers, or lower consumersBeforeDispatchStarts and timeBeforeDispatchStarts.',
    since: NOT_TRANSIENT,
  };
}

function ownerStall(
  { view, now }: DestinationSnapshot,
  { consumer, holder }: Reader,
  all: number,
  examination: DispatchAnalysis,
): CandidateFinding[] {
  const isSelective = holder.selected === 0 && examination.sampled > examination.unselected;
  if (canReceive(consumer) && !isSelective) return [];
  const state = isSelective ? 'whose selector does not match them' : 'which is stalled';
  const selector = isSelective ? [selectorOf(consumer)] : [];
  return [
    {
      cause: 'exclusive-stalled',
      summary: `${waiting(view.waiting)} for the exclusive ${consumerName(consumer)}, ${state}.`,
      evidence: [
        describeUnacknowledged(consumer, now),
        ...selector,
        `It shuts out ${pluralize(all - 1, 'other consumer')}.`,
      ],
      advice: isSelective
        ? 'An exclusive consumer has the whole queue. Remove its selector, or do not make it exclusive.'
        : `${adviceOnStall(consumer)} The next consumer takes over when this one closes.`,
      since: isSelective ? NOT_TRANSIENT : consumer.activity.lastProgressAt,
    },
  ];
}

function unselected(
  { view }: DestinationSnapshot,
  readers: readonly Reader[],
  examination: DispatchAnalysis,
): CandidateFinding[] {
  const { unselected: count, sampled, firstUnselected } = examination;
  if (firstUnselected === null) return [];
  const message = Message.fromPacked(firstUnselected);
  const properties = JSON.stringify(plainObjectOf(message.properties));
  const shown =
    properties.length > MAX_SHOWN_PROPERTY_CHARACTERS
      ? `${properties.slice(0, MAX_SHOWN_PROPERTY_CHARACTERS)}…`
      : properties;
  const which = count === view.waiting ? (count === 1 ? 'it' : 'them') : `${count} of the first ${sampled}`;
  return [
    {
      cause: 'no-selector-matches',
      summary: `${waiting(view.waiting)}, and no consumer's selector matches ${which}.`,
      evidence: [
        `The first, ${quote(messageIdOf(message.envelope))}, has the properties ${shown}.`,
        ...evidenceLines(readers, ({ consumer }) => selectorOf(consumer)),
      ],
      advice:
        "Add a consumer that selects them, or move or purge them. A selector compares by type, and STOMP's headers are all strings.",
      since: NOT_TRANSIENT,
    },
  ];
}

function stalledReaders({ view, now }: DestinationSnapshot, readers: readonly Reader[]): CandidateFinding[] {
  const stalled = readers.filter(({ consumer, holder }) => holder.selected > 0 && !canReceive(consumer));
  const lead = waiting(view.waiting);
  const consumersOf = (some: readonly Reader[]): ConsumerReport[] => some.map(({ consumer }) => consumer);
  if (stalled.length === readers.length && readers.every(({ holder }) => holder.reserved === 0)) {
    return stallsOf(consumersOf(stalled), lead, readers.length, now);
  }
  // Others are free, or may be, so what waits for one of these waits for it alone.
  const owners = stalled.filter(({ holder }) => holder.reserved > 0);
  const others = stalled.filter(({ holder }) => holder.reserved === 0);
  return [
    ...owners
      .map((owner) => groupStall(owner, now))
      .toSorted((a, b) => a.since - b.since)
      .slice(0, MAX_STALLED_OWNERS),
    ...stallsOf(consumersOf(others), lead, readers.length, now),
  ];
}

function groupStall({ consumer, holder }: Reader, now: number): CandidateFinding {
  return {
    cause: 'group-stalled',
    summary: `At least ${waiting(holder.reserved)} in message groups whose owner, the ${consumerName(consumer)}, is stalled.`,
    evidence: [
      describeUnacknowledged(consumer, now),
      `It owns ${pluralize(holder.groups, 'group')}, among them ${holder.reservedGroups.map(quote).join(', ')}.`,
    ],
    advice: `${adviceOnStall(consumer)} Its groups pass to other consumers when it closes.`,
    since: consumer.activity.lastProgressAt,
  };
}

function hoarding(readers: readonly Reader[], now: number): CandidateFinding[] {
  const unheld = ({ consumer, holder }: Reader): number => holder.inFlight - consumer.activity.held;
  const [hoarder] = readers.filter(({ holder }) => holder.groups === 0).toSorted((a, b) => unheld(b) - unheld(a));
  if (hoarder === undefined || unheld(hoarder) < 2) return [];
  const { subject, activity: pace } = hoarder.consumer;
  const idle = readers
    .map(({ consumer }) => consumer)
    .filter((other) => other.unacknowledged === 0 && canReceive(other))
    .filter((other) => other.subject.selector === null || other.subject.selector === subject.selector)
    .toSorted((a, b) => a.activity.lastProgressAt - b.activity.lastProgressAt);
  if (idle.length === 0) return [];
  return [
    {
      cause: 'consumer-hoards',
      summary: `The ${consumerName(hoarder.consumer)} hoards ${pluralize(unheld(hoarder), 'message')} in its prefetch, with ${pluralize(idle.length, 'other consumer')} idle.`,
      evidence: [
        describeUnacknowledged(hoarder.consumer, now),
        ...evidenceLines(idle, (other) => describeUnacknowledged(other, now)),
      ],
      advice:
        'Lower the prefetch, to 1 for slow work: jms.prefetchPolicy.queuePrefetch in the URI, or activemq.prefetchSize in STOMP.',
      since: Math.max(pace.busySince, lastProgressOf(idle.slice(0, 1))),
    },
  ];
}

function selectorOf(consumer: ConsumerReport): string {
  return `The ${consumerName(consumer)} selects ${quote(consumer.subject.selector ?? '')}.`;
}
