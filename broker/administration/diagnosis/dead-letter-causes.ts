import type { BacklogReport } from '../../../actors/system/reports.js';
import { NOT_TRANSIENT, type CandidateFinding } from './candidate-finding.js';
import { backlogName, pluralize, evidenceLines } from './wording.js';

export function blockedDeadLetters(backlogs: readonly BacklogReport[]): CandidateFinding[] {
  const blocked = backlogs.filter(({ lacksDeadLetterSpace }) => lacksDeadLetterSpace);
  if (blocked.length === 0) return [];
  return [
    {
      cause: 'dead-letters-blocked',
      summary:
        'Messages that have expired or failed stay where they are, because there is no room for their dead letters.',
      evidence: evidenceLines(blocked, (backlog) => {
        const { rejected } = backlog;
        return `${backlogName(backlog)} keeps ${rejected > 0 ? `${pluralize(rejected, 'message')} that a consumer gave up on` : 'expired messages'}.`;
      }),
      advice:
        'Consume or purge the dead letter queue, or raise storeUsage. They go on by themselves when there is room.',
      since: NOT_TRANSIENT,
    },
  ];
}
