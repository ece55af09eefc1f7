import type { BacklogReport, DamageReport } from '../../../actors/system/reports.js';
import { isQueue, type Destination } from '../../../model/destination/destination.js';
import { quote } from '../../../model/errors.js';
import { NO_PRIORITY_LANE } from '../../../model/store/store-operations.js';
import type { AdminChannel } from '../../../workers/ipc/admin-channel.js';
import { allPagedItems } from '../pages.js';
import type { DestinationSnapshot } from './destination-snapshot.js';
import { NOT_TRANSIENT, type CandidateFinding } from './candidate-finding.js';
import { consumerName, pluralize, evidenceLines } from './wording.js';

/** What an overflow file has lost needs no repair, so a backlog names it only for this long. */
const RECENT_LOSS_MS = 60 * 60 * 1000;

/** The queue, or the topic's subscription queues, if they have met damage, a read that fails or a store that has no room. */
export async function backlogsWithFailures(line: AdminChannel, destination: Destination): Promise<BacklogReport[]> {
  const reports = await line.askEveryShard({ kind: 'listBacklogs', destination, only: null });
  return (await allPagedItems(reports))
    .filter((report) => report.kind === 'backlog')
    .filter(
      ({ damage, readFailure, lacksDeadLetterSpace: lacksRoomForLetters }) =>
        damage !== null || readFailure !== null || lacksRoomForLetters,
    );
}

export function readFailures(backlogs: readonly BacklogReport[]): CandidateFinding[] {
  const failing = backlogs.filter(({ readFailure }) => readFailure !== null);
  if (failing.length === 0) return [];
  return [
    {
      cause: 'messages-unreadable',
      summary: 'Messages cannot be delivered, because they cannot be read from disk.',
      evidence: evidenceLines(failing, (backlog) => `${ownerOf(backlog)} waits for a read. ${backlog.readFailure}.`),
      advice:
        'Put right what the error names; the broker tries again every 5 s. If the store is damaged, see "millrace store verify".',
      since: NOT_TRANSIENT,
    },
  ];
}

export function damageCauses(
  { consumers, view, now }: DestinationSnapshot,
  backlogs: readonly BacklogReport[],
): CandidateFinding[] {
  const losses: { count: number; line: string }[] = [];
  let hasStored = false;
  for (const backlog of backlogs) {
    const { damage } = backlog;
    if (damage === null) continue;
    hasStored ||= damage.stored > 0;
    if (damage.stored > 0) {
      const line = `${ownerOf(backlog)} has set aside ${pluralize(damage.stored, 'message')} in the store, at ${placesOf(damage)}.`;
      losses.push({ count: damage.stored, line });
    }
    if (damage.spilled > 0 && now - damage.lastFoundAt < RECENT_LOSS_MS) {
      losses.push(overflowLoss(ownerOf(backlog), damage.spilled));
    }
  }
  for (const consumer of consumers) {
    const { damaged } = consumer.dropped;
    if (damaged > 0) losses.push(overflowLoss(`The ${consumerName(consumer)}`, damaged));
  }
  if (losses.length === 0) return [];
  const total = losses.reduce((sum, { count }) => sum + count, 0);
  const removal = isQueue(view.destination)
    ? 'Emptying the queue with "millrace purge --yes"'
    : 'Removing the durable subscription';
  const repair = ` The records are kept: "millrace store verify" lists them, and "millrace store salvage" copies the store without them. ${removal} deletes them.`;
  return [
    {
      cause: 'messages-damaged',
      summary: `${pluralize(total, 'damaged message')} cannot be delivered; the others are not held up.`,
      evidence: evidenceLines(losses, ({ line }) => line),
      advice: `Check the disk, and send the messages again if they are needed.${hasStored ? repair : ''}`,
      since: NOT_TRANSIENT,
    },
  ];
}

/** A damaged job does not tell where it was going, so it is no finding of any one destination. */
export function damagedJobsNote(damagedJobs: number): string {
  if (damagedJobs === 0) return '';
  return ` The scheduler has set aside ${pluralize(damagedJobs, 'damaged job')}, which may have been for this destination.`;
}

function ownerOf({ subscription }: BacklogReport): string {
  return subscription === null ? 'The queue' : `The durable subscription ${quote(subscription)}`;
}

function overflowLoss(owner: string, count: number): { count: number; line: string } {
  return { count, line: `${owner} has lost ${pluralize(count, 'message')} from overflow files.` };
}

function placesOf({ places, stored }: DamageReport): string {
  const listed = places.map(({ lane, position }) =>
    lane === NO_PRIORITY_LANE ? position : `${position} of lane ${lane}`,
  );
  return `position${stored === 1 ? '' : 's'} ${listed.join(', ')}${stored > places.length ? ' and more' : ''}`;
}
