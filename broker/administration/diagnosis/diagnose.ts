import { isQueue, type Destination } from '../../../model/destination/destination.js';
import { quote, RefusedError } from '../../../model/errors.js';
import type { Diagnosis, Finding } from '../../../model/admin/views.js';
import type { AdminChannel } from '../../../workers/ipc/admin-channel.js';
import { countDamagedJobs } from '../statistics.js';
import type { AdminContext } from '../admin-context.js';
import { damageCauses, damagedJobsNote, readFailures, backlogsWithFailures } from './damage-causes.js';
import { blockedDeadLetters } from './dead-letter-causes.js';
import { takeDestinationSnapshot, type DestinationSnapshot } from './destination-snapshot.js';
import { producerCauses } from './producer-causes.js';
import { queueCauses } from './queue-causes.js';
import { scheduleCauses } from './schedule-causes.js';
import { longUnacknowledged } from './stalls.js';
import type { CandidateFinding } from './candidate-finding.js';
import { topicCauses } from './topic-causes.js';
import { transactionCauses } from './transaction-causes.js';
import { pluralize, waiting } from './wording.js';

/** A full prefetch or an open transaction is how a busy destination works. It is a finding once it has stood this long. */
const PATIENCE_MS = 1000;
const NAMED_FORWARDS = 3;

export async function diagnose(site: AdminContext, destination: Destination): Promise<Diagnosis> {
  const line = site.channel();
  try {
    return await diagnoseReadable(site, line, destination);
  } catch (error) {
    // The waiting messages could not be examined, and that is the answer.
    const isUnreadable = error instanceof RefusedError && error.code === 'store-failed';
    const failures = isUnreadable ? readFailures(await backlogsWithFailures(line, destination)) : [];
    if (failures.length === 0) throw error;
    return diagnosisOf(destination, failures, '');
  }
}

/** If something may be just about to pass, it waits and looks again. */
async function diagnoseReadable(site: AdminContext, line: AdminChannel, destination: Destination): Promise<Diagnosis> {
  let snapshot = await takeDestinationSnapshot(site, line, destination);
  let candidates = candidateFindingsOf(snapshot);
  const youngest = Math.max(...candidates.map(({ since }) => since));
  if (snapshot.now - youngest < PATIENCE_MS) {
    // Timers may fire a little early by the calendar's clock.
    await site.sleep(Math.min(PATIENCE_MS, youngest + PATIENCE_MS - snapshot.now) + 10);
    snapshot = await takeDestinationSnapshot(site, line, destination);
    candidates = candidateFindingsOf(snapshot);
  }
  const standing = candidates.filter(({ since }) => snapshot.now - since >= PATIENCE_MS);
  const stalls = standing.length > 0 ? standing : longUnacknowledged(snapshot.consumers, snapshot.now);
  const [troubled, damagedJobs] = await Promise.all([
    backlogsWithFailures(line, destination),
    countDamagedJobs(line, snapshot.now),
  ]);
  // Damage holds nothing up, so it comes last.
  const explained = [
    ...readFailures(troubled),
    ...blockedDeadLetters(troubled),
    ...stalls,
    ...damageCauses(snapshot, troubled),
    ...scheduleCauses(snapshot),
  ];
  return diagnosisOf(destination, explained, allIsWell(snapshot) + onward(snapshot) + damagedJobsNote(damagedJobs));
}

function diagnosisOf(destination: Destination, explained: readonly Finding[], ifHealthy: string): Diagnosis {
  const findings = explained.map(({ cause, summary, evidence, advice }) => ({ cause, summary, evidence, advice }));
  return { destination, healthy: findings.length === 0, summary: findings[0]?.summary ?? ifHealthy, findings };
}

/** What an operator is likeliest to be looking for comes first. */
function candidateFindingsOf(snapshot: DestinationSnapshot): CandidateFinding[] {
  const ownCauses = isQueue(snapshot.view.destination)
    ? [...snapshot.analyses.values()].flatMap((examination) => queueCauses(snapshot, examination))
    : topicCauses(snapshot);
  return [...producerCauses(snapshot), ...transactionCauses(snapshot), ...ownCauses];
}

function allIsWell({ view }: DestinationSnapshot): string {
  const consumers = pluralize(view.consumers, isQueue(view.destination) ? 'consumer' : 'subscriber');
  if (view.waiting > 0) return `Healthy: messages are moving to ${consumers}, and ${waiting(view.waiting)} in line.`;
  const work = view.inFlight > 0 ? `, with ${pluralize(view.inFlight, 'message')} in hand` : '';
  return `Healthy: nothing waits, and it has ${consumers}${work}.`;
}

function onward({ forwards }: DestinationSnapshot): string {
  if (forwards.length === 0) return '';
  const names = forwards.slice(0, NAMED_FORWARDS).map(quote).join(', ');
  const others = forwards.length > NAMED_FORWARDS ? ` and ${forwards.length - NAMED_FORWARDS} more` : '';
  return ` It forwards to ${names}${others}, so ask there too.`;
}
