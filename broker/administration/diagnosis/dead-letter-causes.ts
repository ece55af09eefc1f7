import type { BacklogReport } from '../../../actors/system/reports.js';
import { quote } from '../../../model/errors.js';
import { LASTING, type Suspicion } from './suspicion.js';
import { counted, linesOf } from './wording.js';

export function blockedDeadLetters(backlogs: readonly BacklogReport[]): Suspicion[] {
  const blocked = backlogs.filter(({ lacksRoomForLetters }) => lacksRoomForLetters);
  if (blocked.length === 0) return [];
  return [
    {
      cause: 'dead-letters-blocked',
      summary:
        'Messages that have expired or failed stay where they are, because there is no room for their dead letters.',
      evidence: linesOf(blocked, ({ subscription, rejected }) => {
        const owner = subscription === null ? 'The queue' : `The durable subscription ${quote(subscription)}`;
        return `${owner} keeps ${rejected > 0 ? `${counted(rejected, 'message')} that a consumer gave up on` : 'expired messages'}.`;
      }),
      advice:
        'Consume or purge the dead letter queue, or raise storeUsage. They go on by themselves when there is room.',
      since: LASTING,
    },
  ];
}
