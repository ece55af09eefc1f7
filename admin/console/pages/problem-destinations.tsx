import type { VNode } from 'preact';
import type { DestinationView, Diagnosis } from '../../../model/admin/views.js';
import { counted } from '../format.js';
import { Badge, Card, EmptyState, Loaded } from '../parts/layout.js';
import { Table, type Column } from '../parts/table.js';
import { Age, Count, DestinationLink } from '../parts/values.js';
import { ApiError, pathOf, read, type Listing } from '../state/api.js';
import { overview } from '../state/broker.js';
import { SLOW_POLL_MS, usePoll } from '../state/poll.js';
import { linkTo } from '../state/route.js';

const DEEPEST = 8;
const OTHERS = 3;

interface DiagnosedDestination {
  readonly view: DestinationView;
  readonly diagnosis: Diagnosis;
}

const COLUMNS: Column<DiagnosedDestination>[] = [
  { title: 'Destination', cell: ({ view }) => <DestinationLink to={view.destination} /> },
  { title: 'Diagnosis', kind: 'main', cell: (suspect) => <DiagnosisSummary {...suspect} /> },
  { title: 'Depth', kind: 'number', cell: ({ view }) => <Count value={view.depth} /> },
  { title: 'Oldest', kind: 'number', isMinor: true, cell: ({ view }) => <Age since={view.oldestMessageAt} /> },
];

/** Diagnoses the few destinations where trouble is likeliest: asking each of thousands would be trouble itself. */
export function ProblemDestinations(): VNode {
  const suspects = usePoll('suspects', findProblemDestinations, SLOW_POLL_MS);
  return (
    <Card title="Deepest and blocked" aside={<a href={linkTo('destinations')}>All destinations</a>}>
      <Damage />
      <Loaded from={suspects}>
        {(rows) => (
          <Table
            folds
            label="Deepest and blocked destinations"
            columns={COLUMNS}
            rows={rows}
            keyOf={({ view }) => view.destination}
            empty={<EmptyState icon="healthy" title="Nothing is waiting" />}
          />
        )}
      </Loaded>
    </Card>
  );
}

function Damage(): VNode | null {
  const [messages, jobs] = [overview.value?.totals.dropped.damaged ?? 0, overview.value?.damagedJobs ?? 0];
  if (messages + jobs === 0) return null;
  const found = [messages > 0 && counted(messages, 'message'), jobs > 0 && counted(jobs, 'scheduled job')];
  return (
    <p class="verdict">
      <Badge tone="bad">Damage</Badge>
      {found.filter(Boolean).join(' and ')} could not be read from disk. The broker's log has the details.
    </p>
  );
}

function DiagnosisSummary({ view, diagnosis }: DiagnosedDestination): VNode {
  if (isOnlyDeadLetters({ view, diagnosis })) {
    return (
      <span class="verdict">
        <Badge>Dead letters</Badge>
        <a href={linkTo('dead-letters')}>See their causes</a>
      </span>
    );
  }
  return (
    <span class="verdict">
      {diagnosis.healthy ? <Badge tone="good">Healthy</Badge> : <Badge tone="warn">Attention</Badge>}
      <bdi>{diagnosis.summary.replace(/^Healthy: (.)/, (_, first: string) => first.toUpperCase())}</bdi>
    </span>
  );
}

/** A dead letter queue is not expected to have a consumer. */
function isOnlyDeadLetters({ view, diagnosis }: DiagnosedDestination): boolean {
  return (
    view.isDeadLetterQueue && view.consumers === 0 && diagnosis.findings.every(({ cause }) => cause === 'no-consumer')
  );
}

async function findProblemDestinations(signal: AbortSignal): Promise<DiagnosedDestination[]> {
  const top = async (sort: string, limit: number): Promise<readonly DestinationView[]> =>
    (await read<Listing<DestinationView>>('destinations', { sort, limit }, signal)).items;

  const totals = overview.peek()?.totals;
  const deepest = (await top('-depth', DEEPEST)).filter(({ depth }) => depth > 0);
  const blocked = totals?.blockedProducers ? await top('-blockedProducers', OTHERS) : [];
  const dropping = totals?.dropped.evicted || totals?.dropped.damaged ? await top('-dropped', OTHERS) : [];
  const views = new Map([...deepest, ...blocked, ...dropping].map((view) => [view.destination, view]));

  const diagnosed = await Promise.all([...views.values()].map((view) => diagnose(view, signal)));
  const rank = (suspect: DiagnosedDestination): number =>
    isOnlyDeadLetters(suspect) ? 1 : suspect.diagnosis.healthy ? 2 : 0;
  return diagnosed
    .flat()
    .filter(({ view, diagnosis }) => view.depth > 0 || !diagnosis.healthy)
    .toSorted((a, b) => rank(a) - rank(b));
}

async function diagnose(view: DestinationView, signal: AbortSignal): Promise<DiagnosedDestination[]> {
  try {
    return [{ view, diagnosis: await read<Diagnosis>(`${pathOf(view.destination)}/diagnosis`, {}, signal) }];
  } catch (error) {
    // It has gone since it was listed, or has a name that the API cannot be asked for.
    if (error instanceof ApiError && error.code.startsWith('destination-')) return [];
    throw error;
  }
}
