import type { BacklogReport, DamageReport } from '../../../actors/system/reports.js';
import { isQueue, type Destination } from '../../../model/destination.js';
import { quote } from '../../../model/errors.js';
import { UNRANKED_LANE } from '../../../model/store-operations.js';
import type { Line } from '../../../workers/line.js';
import { allListed } from '../pages.js';
import type { Facts } from './facts.js';
import { LASTING, type Suspicion } from './suspicion.js';
import { consumerName, counted, linesOf } from './wording.js';

/** What an overflow file has lost needs no repair, so a backlog names it only for this long. */
const RECENT_LOSS_MS = 60 * 60 * 1000;

/** The queue, or the topic's holdings, if they have met damage, a read that fails or a store that has no room. */
export async function troubledBacklogs(line: Line, destination: Destination): Promise<BacklogReport[]> {
  const reports = await line.askEveryShard({ kind: 'listBacklogs', destination, only: null });
  return (await allListed(reports))
    .filter((report) => report.kind === 'backlog')
    .filter(
      ({ damage, readFailure, lacksRoomForLetters }) => damage !== null || readFailure !== null || lacksRoomForLetters,
    );
}

export function readFailures(backlogs: readonly BacklogReport[]): Suspicion[] {
  const failing = backlogs.filter(({ readFailure }) => readFailure !== null);
  if (failing.length === 0) return [];
  return [
    {
      cause: 'messages-unreadable',
      summary: 'Messages cannot be delivered, because they cannot be read from disk.',
      evidence: linesOf(failing, (backlog) => `${ownerOf(backlog)} waits for a read. ${backlog.readFailure}.`),
      advice:
        'Put right what the error names; the broker tries again every 5 s. If the store is damaged, see "millrace store verify".',
      since: LASTING,
    },
  ];
}

export function damageCauses({ consumers, view, now }: Facts, backlogs: readonly BacklogReport[]): Suspicion[] {
  const losses: { count: number; line: string }[] = [];
  let hasStored = false;
  for (const backlog of backlogs) {
    const { damage } = backlog;
    if (damage === null) continue;
    hasStored ||= damage.stored > 0;
    if (damage.stored > 0) {
      const line = `${ownerOf(backlog)} has set aside ${counted(damage.stored, 'message')} in the store, at ${placesOf(damage)}.`;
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
      summary: `${counted(total, 'damaged message')} cannot be delivered; the others are not held up.`,
      evidence: linesOf(losses, ({ line }) => line),
      advice: `Check the disk, and send the messages again if they are needed.${hasStored ? repair : ''}`,
      since: LASTING,
    },
  ];
}

/** A damaged job does not tell where it was going, so it is no finding of any one destination. */
export function damagedJobsNote(damagedJobs: number): string {
  if (damagedJobs === 0) return '';
  return ` The scheduler has set aside ${counted(damagedJobs, 'damaged job')}, which may have been for this destination.`;
}

function ownerOf({ subscription }: BacklogReport): string {
  return subscription === null ? 'The queue' : `The durable subscription ${quote(subscription)}`;
}

function overflowLoss(owner: string, count: number): { count: number; line: string } {
  return { count, line: `${owner} has lost ${counted(count, 'message')} from overflow files.` };
}

function placesOf({ places, stored }: DamageReport): string {
  const listed = places.map(({ lane, position }) =>
    lane === UNRANKED_LANE ? position : `${position} of lane ${lane}`,
  );
  return `position${stored === 1 ? '' : 's'} ${listed.join(', ')}${stored > places.length ? ' and more' : ''}`;
}
