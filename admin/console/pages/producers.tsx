import type { VNode } from 'preact';
import type { Destination } from '../../../model/destination.js';
import type { ProducerView } from '../../../model/views.js';
import { bytes } from '../format.js';
import { OffsetPager, PAGE_ROWS } from '../parts/controls.js';
import { Badge, Empty, Loaded } from '../parts/layout.js';
import { Table, type Column } from '../parts/table.js';
import { Age, ClientLink, Clipped } from '../parts/values.js';
import type { Listing } from '../state/api.js';
import { useApi } from '../state/poll.js';
import { offsetInRoute } from '../state/route.js';

const COLUMNS: Column<ProducerView>[] = [
  {
    title: 'Client',
    kind: 'main',
    cell: ({ id, clientId, connectionId }) => (
      <span class="stack">
        <ClientLink clientId={clientId} connectionId={connectionId} />
        <small>
          <Clipped text={id} />
        </small>
      </span>
    ),
  },
  {
    title: 'State',
    cell: ({ blocked }) =>
      blocked ? (
        <Badge tone="bad">{blocked.isRefused ? 'Refused' : 'Blocked'}</Badge>
      ) : (
        <Badge tone="good">Free to send</Badge>
      ),
  },
  {
    title: 'Limit met',
    cell: ({ blocked }) => <Clipped text={blocked && `${blocked.limit}, ${bytes(blocked.limitBytes)}`} />,
  },
  { title: 'For', kind: 'number', isMinor: true, cell: ({ blocked }) => <Age since={blocked?.since ?? null} /> },
];

export function ProducerList({ destination }: { destination: Destination }): VNode {
  const listing = useApi<Listing<ProducerView>>('producers', {
    destination,
    offset: offsetInRoute(),
    limit: PAGE_ROWS,
  });
  return (
    <Loaded from={listing}>
      {({ items, total }) => (
        <>
          <Table
            folds
            label="Producers"
            columns={COLUMNS}
            rows={items}
            keyOf={({ id }) => id}
            empty={
              <Empty icon="send" title="No producers">
                STOMP clients declare none, so they show here only while they are blocked.
              </Empty>
            }
          />
          <OffsetPager total={total} />
        </>
      )}
    </Loaded>
  );
}
