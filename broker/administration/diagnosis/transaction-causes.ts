import { quote } from '../../../model/errors.js';
import type { Facts } from './facts.js';
import { LASTING, type Suspicion } from './suspicion.js';
import { consumerName, counted, duration, linesOf } from './wording.js';

/** Some messages that a transaction has sent or acknowledged. */
interface Hold {
  readonly count: number;
  readonly since: number;
  readonly description: string;
}

const WORDS = {
  'transaction-open': {
    subject: 'An open transaction',
    advice:
      'See why the application neither commits nor rolls back. Closing its connection rolls the transaction back.',
  },
  'transaction-prepared': {
    subject: 'A prepared XA transaction',
    advice:
      'Only its transaction manager can decide it, and it outlasts restarts. Start the manager, so that it recovers the branch and commits or rolls it back.',
  },
} as const;

export function transactionCauses(facts: Facts): Suspicion[] {
  return [
    ...suspicionOf('transaction-prepared', [...sends(facts, true), ...preparedAcknowledgements(facts)], facts.now),
    ...suspicionOf('transaction-open', [...sends(facts, false), ...openAcknowledgements(facts)], facts.now),
  ];
}

function sends({ uncommitted }: Facts, prepared: boolean): Hold[] {
  return uncommitted
    .filter(({ isPrepared }) => isPrepared === prepared)
    .map(({ clientId, count, since }) => ({ count, since, description: `sent by client ${quote(clientId)}` }));
}

function preparedAcknowledgements({ examinations }: Facts): Hold[] {
  const branches = [...examinations.values()].flatMap(({ prepared }) => prepared);
  return branches.map((branch) => ({ ...branch, description: 'acknowledged in a prepared branch' }));
}

function openAcknowledgements({ examinations, consumers }: Facts): Hold[] {
  const consumerAt = new Map(consumers.map((consumer) => [consumer.address, consumer]));
  return [...examinations.values()]
    .flatMap(({ holders }) => holders)
    .map(({ address, inFlight, prepared }): Hold => {
      const consumer = consumerAt.get(address);
      if (consumer === undefined) {
        return {
          count: inFlight - prepared,
          since: LASTING,
          description: 'acknowledged by a consumer that has closed',
        };
      }
      const { held, heldSince } = consumer.pace;
      const description = `acknowledged by the ${consumerName(consumer)}`;
      return { count: Math.min(held, inFlight) - prepared, since: heldSince, description };
    })
    .filter(({ count }) => count > 0);
}

function suspicionOf(cause: keyof typeof WORDS, holds: readonly Hold[], now: number): Suspicion[] {
  const oldestFirst = holds.toSorted((a, b) => Number(a.since > b.since) - Number(a.since < b.since));
  const [oldest] = oldestFirst;
  if (oldest === undefined) return [];
  const lineOf = ({ count, since, description }: Hold): string =>
    `${counted(count, 'message')} ${description}${since === LASTING ? '' : `, held for ${duration(now - since)}`}.`;
  return [
    {
      cause,
      summary: `${WORDS[cause].subject} holds ${counted(oldest.count, 'message')} ${oldest.description}.`,
      evidence: linesOf(oldestFirst, lineOf),
      advice: WORDS[cause].advice,
      since: oldest.since,
    },
  ];
}
