import { isQueue, type Destination } from '../../../model/destination.js';
import { quote } from '../../../model/errors.js';
import type { Diagnosis } from '../../../model/views.js';
import type { Site } from '../site.js';
import { gatherFacts, type Facts } from './facts.js';
import { producerCauses } from './producer-causes.js';
import { queueCauses } from './queue-causes.js';
import { longHolds } from './stalls.js';
import type { Suspicion } from './suspicion.js';
import { topicCauses } from './topic-causes.js';
import { transactionCauses } from './transaction-causes.js';
import { counted, waiting } from './wording.js';

/** A full prefetch or an open transaction is how a busy destination works. It is a finding once it has stood this long. */
const PATIENCE_MS = 1000;
const NAMED_FORWARDS = 3;

/** If something may be just about to pass, it waits and looks again. */
export async function diagnose(site: Site, destination: Destination): Promise<Diagnosis> {
  const line = site.line();
  let facts = await gatherFacts(site, line, destination);
  let suspicions = suspicionsOf(facts);
  const youngest = Math.max(...suspicions.map(({ since }) => since));
  if (facts.now - youngest < PATIENCE_MS) {
    // Timers may fire a little early by the calendar's clock.
    await site.sleep(Math.min(PATIENCE_MS, youngest + PATIENCE_MS - facts.now) + 10);
    facts = await gatherFacts(site, line, destination);
    suspicions = suspicionsOf(facts);
  }
  const standing = suspicions.filter(({ since }) => facts.now - since >= PATIENCE_MS);
  const explained = standing.length > 0 ? standing : longHolds(facts.consumers, facts.now);
  const findings = explained.map(({ cause, summary, evidence, advice }) => ({ cause, summary, evidence, advice }));
  return {
    destination,
    healthy: findings.length === 0,
    summary: findings[0]?.summary ?? allIsWell(facts) + onward(facts),
    findings,
  };
}

/** What an operator is likeliest to be looking for comes first. */
function suspicionsOf(facts: Facts): Suspicion[] {
  const ownCauses = isQueue(facts.view.destination)
    ? [...facts.examinations.values()].flatMap((examination) => queueCauses(facts, examination))
    : topicCauses(facts);
  return [...producerCauses(facts), ...transactionCauses(facts), ...ownCauses];
}

function allIsWell({ view }: Facts): string {
  const consumers = counted(view.consumers, isQueue(view.destination) ? 'consumer' : 'subscriber');
  if (view.waiting > 0) return `Healthy: messages are moving to ${consumers}, and ${waiting(view.waiting)} in line.`;
  const work = view.inFlight > 0 ? `, with ${counted(view.inFlight, 'message')} in hand` : '';
  return `Healthy: nothing waits, and it has ${consumers}${work}.`;
}

function onward({ forwards }: Facts): string {
  if (forwards.length === 0) return '';
  const names = forwards.slice(0, NAMED_FORWARDS).map(quote).join(', ');
  const others = forwards.length > NAMED_FORWARDS ? ` and ${forwards.length - NAMED_FORWARDS} more` : '';
  return ` It forwards to ${names}${others}, so ask there too.`;
}
