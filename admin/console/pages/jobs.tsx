import type { VNode } from 'preact';
import type { Listed } from '../../../model/administration.js';
import type { JobView, PageOf } from '../../../model/views.js';
import { askDeleteJob } from '../actions/removals.js';
import { count, counted, duration, excerpt, moment } from '../format.js';
import { Button, Pager, useCursor } from '../parts/controls.js';
import { openDialog } from '../parts/dialog.js';
import { Card, Empty, Loaded, PageHeading } from '../parts/layout.js';
import { MessageDrawer } from '../parts/message-drawer.js';
import { MessageLink } from '../parts/message-list.js';
import { Table, type Column } from '../parts/table.js';
import { Clipped, DestinationLinks } from '../parts/values.js';
import { brokerTime } from '../state/broker.js';
import { SELDOM_MS, useApi } from '../state/poll.js';

const PAGE_JOBS = 25;
/** A job cannot be asked for alone, so the list brings what its drawer shows. */
const BODY_BYTES = 16 * 1024;

const COLUMNS: Column<Listed<JobView>>[] = [
  {
    title: 'Message',
    kind: 'main',
    cell: ({ message }) => (
      <MessageLink message={message} onOpen={() => openDialog(<MessageDrawer message={message} />)} />
    ),
  },
  { title: 'To', cell: ({ destinations }) => <DestinationLinks to={destinations} /> },
  { title: 'Schedule', cell: (job) => <Clipped text={scheduleOf(job)} /> },
  { title: 'Due', kind: 'number', cell: ({ dueAt }) => <Due at={dueAt} /> },
  {
    title: 'Actions',
    kind: 'control',
    cell: (job) => (
      <Button icon="bin" look="quiet" label={`Delete the job ${excerpt(job.id)}`} onClick={() => askDeleteJob(job)} />
    ),
  },
];

export function JobsPage(): VNode {
  const cursor = useCursor();
  const page = useApi<PageOf<Listed<JobView>> & { total: number }>(
    'jobs',
    { after: cursor.after, limit: PAGE_JOBS, bodyBytes: BODY_BYTES },
    SELDOM_MS,
  );
  return (
    <>
      <PageHeading title="Scheduled" below="Delayed and repeating messages, the next one first." />
      <Card>
        <Loaded from={page}>
          {({ items, next, total }) => (
            <>
              <Table
                folds
                label="Scheduled jobs"
                columns={COLUMNS}
                rows={items}
                keyOf={({ handle }) => handle}
                empty={
                  <Empty icon="clock" title="Nothing is scheduled">
                    With <code>schedulerSupport</code>, a message with <code>AMQ_SCHEDULED_DELAY</code> waits here.
                  </Empty>
                }
              />
              <Pager onPrevious={cursor.back} onNext={page.isOutdated ? null : cursor.forwardTo(next)}>
                Page {count(cursor.page)} · {counted(total, 'job')}
              </Pager>
            </>
          )}
        </Loaded>
      </Card>
    </>
  );
}

function Due({ at }: { at: number }): VNode {
  const wait = at - brokerTime();
  return (
    <span class="stack">
      {wait < 1000 ? 'now' : `in ${duration(wait)}`}
      <small>{moment(at)}</small>
    </span>
  );
}

function scheduleOf({ isRetry, cron, period, repeat }: Listed<JobView>): string {
  if (isRetry) return 'Redelivery';
  const repeats = repeat !== 0 && `every ${duration(period)}, ${repeat < 0 ? 'for ever' : `${count(repeat)} more`}`;
  return [cron !== null && `cron ${cron}`, repeats].filter(Boolean).join('; ') || 'Once';
}
