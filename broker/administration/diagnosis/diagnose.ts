import { isQueue, type Destination } from '../../../model/destination.js';
import { quote, RefusedError } from '../../../model/errors.js';
import type { Diagnosis, Finding } from '../../../model/views.js';
import type { Line } from '../../../workers/line.js';
import { countDamagedJobs } from '../figures.js';
import type { Site } from '../site.js';
import { damageCauses, damagedJobsNote, readFailures, troubledBacklogs } from './damage-causes.js';
import { blockedDeadLetters } from './dead-letter-causes.js';
import { gatherFacts, type Facts } from './facts.js';
import { producerCauses } from './producer-causes.js';
import { queueCauses } from './queue-causes.js';
import { scheduleCauses } from './schedule-causes.js';
import { longHolds } from './stalls.js';
import type { Suspicion } from './suspicion.js';
import { topicCauses } from './topic-causes.js';
import { transactionCauses } from './transaction-causes.js';
import { counted, waiting } from './wording.js';

/** A full prefetch or an open transaction is how a busy destination works. It is a finding once it has stood this long. */
const PATIENCE_MS = 1000;
const NAMED_FORWARDS = 3;

export async function diagnose(site: Site, destination: Destination): Promise<Diagnosis> {
  const line = site.line();
  try {
    return await diagnoseReadable(site, line, destination);
  } catch (error) {
    // The waiting messages could not be examined, and that is the answer.
    const isUnreadable = error instanceof RefusedError && error.code === 'store-failed';
    const failures = isUnreadable ? readFailures(await troubledBacklogs(line, destination)) : [];
    if (failures.length === 0) throw error;
    return diagnosisOf(destination, failures, '');
  }
}

/** If something may be just about to pass, it waits and looks again. */
async function diagnoseReadable(site: Site, line: Line, destination: Destination): Promise<Diagnosis> {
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
  const stalls = standing.length > 0 ? standing : longHolds(facts.consumers, facts.now);
  const [troubled, damagedJobs] = await Promise.all([
    troubledBacklogs(line, destination),
    countDamagedJobs(line, facts.now),
  ]);
  // Damage holds nothing up, so it comes last.
  const explained = [
    ...readFailures(troubled),
    ...blockedDeadLetters(troubled),
    ...stalls,
    ...damageCauses(facts, troubled),
    ...scheduleCauses(facts),
  ];
  return diagnosisOf(destination, explained, allIsWell(facts) + onward(facts) + damagedJobsNote(damagedJobs));
}

function diagnosisOf(destination: Destination, explained: readonly Finding[], ifHealthy: string): Diagnosis {
  const findings = explained.map(({ cause, summary, evidence, advice }) => ({ cause, summary, evidence, advice }));
  return { destination, healthy: findings.length === 0, summary: findings[0]?.summary ?? ifHealthy, findings };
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
