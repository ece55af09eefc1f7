import { quote } from '../../../model/errors.js';
import type { DurableFacts, Facts } from './facts.js';
import { stallsOf } from './stalls.js';
import { canTake, LASTING, type Suspicion } from './suspicion.js';
import { consumerName, counted, duration, holdingOf, linesOf, size, waiting } from './wording.js';

/** A subscriber that has caught up is still said to be losing messages for this long. */
const RECENT_EVICTION_MS = 60_000;
const MAX_STALLED_SUBSCRIBERS = 5;

/** Why a topic's messages are lost, or pile up. */
export function topicCauses(facts: Facts): Suspicion[] {
  return [...unheard(facts), ...evictions(facts), ...offlineDurables(facts), ...stalledSubscribers(facts)];
}

function unheard({ view, forwards }: Facts): Suspicion[] {
  if (view.consumers + view.durableSubscriptions + forwards.length > 0 || view.enqueued === 0) return [];
  return [
    {
      cause: 'no-consumer',
      summary: 'The topic has no consumer, so what is sent to it reaches nobody.',
      evidence: [`It has been sent ${counted(view.enqueued, 'message')}, and has dispatched ${view.dispatched}.`],
      advice: 'Subscribe before messages are sent. To have them kept meanwhile, use a durable subscription or a queue.',
      since: LASTING,
    },
  ];
}

function evictions({ consumers, now }: Facts): Suspicion[] {
  const losers = consumers
    .filter((it) => it.lastEvictedAt !== null && (!canTake(it) || now - it.lastEvictedAt < RECENT_EVICTION_MS))
    .toSorted((a, b) => b.dropped.evicted - a.dropped.evicted);
  const [worst] = losers;
  if (worst === undefined) return [];
  const others = losers.length > 1 ? `, as are ${losers.length - 1} more` : '';
  return [
    {
      cause: 'subscriber-evicting',
      summary: `The ${consumerName(worst)} is too slow and is losing messages to eviction${others}.`,
      evidence: linesOf(losers, (loser) => {
        const last = duration(now - (loser.lastEvictedAt ?? now));
        return `${holdingOf(loser, now)} It has lost ${counted(loser.dropped.evicted, 'message')}, the last ${last} ago, and ${waiting(loser.matched)} for it.`;
      }),
      advice:
        'Make the subscriber faster, raise its pendingMessageLimitStrategy, or give it a durable subscription or a virtual topic, which lose nothing.',
      since: LASTING,
    },
  ];
}

function offlineDurables({ durables, store, now }: Facts): Suspicion[] {
  const offline = durables
    .filter(({ listing, holding }) => listing.consumer === null && holding.waiting > 0)
    .toSorted((a, b) => b.holding.waiting - a.holding.waiting);
  const [worst] = offline;
  if (worst === undefined) return [];
  const others = offline.length > 1 ? `, as are ${offline.length - 1} more` : '';
  const limit = Number.isFinite(store.limitBytes) ? ` of its ${size(store.limitBytes)}` : '';
  return [
    {
      cause: 'durable-offline',
      summary: `The ${durableName(worst)} is offline and is filling the store with ${counted(worst.holding.waiting, 'message')}${others}.`,
      evidence: [
        ...linesOf(offline, (durable) => {
          const away = duration(now - durable.listing.offlineSince);
          return `The ${durableName(durable)} has been away for at least ${away}, and keeps ${counted(durable.holding.waiting, 'message')}, ${size(durable.holding.retainedBytes)} in all.`;
        }),
        `The store uses ${size(store.usedBytes)}${limit}.`,
      ],
      advice:
        'Start the subscriber, or remove the subscription. offlineDurableSubscriberTimeout removes such ones by itself.',
      since: LASTING,
    },
  ];
}

/** Each subscriber has a backlog of its own, so one that moves says nothing of the others. */
function stalledSubscribers({ consumers, durables, now }: Facts): Suspicion[] {
  const backlogs = new Map(durables.map(({ listing, holding }) => [listing.consumer, holding.waiting]));
  return consumers
    .map((consumer) => ({ consumer, count: backlogs.get(consumer.address) ?? consumer.matched }))
    .filter(({ consumer, count }) => !canTake(consumer) && (count > 0 || consumer.isCongested))
    .toSorted((a, b) => a.consumer.pace.lastProgressAt - b.consumer.pace.lastProgressAt)
    .slice(0, MAX_STALLED_SUBSCRIBERS)
    .flatMap(({ consumer, count }) =>
      stallsOf([consumer], count > 0 ? waiting(count) : 'Messages wait', consumers.length, now),
    );
}

function durableName({ listing: { record } }: DurableFacts): string {
  return `durable subscription ${quote(record.name)} of client ${quote(record.clientId)}`;
}
