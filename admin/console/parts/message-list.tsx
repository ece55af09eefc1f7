import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { MessageFilter } from '../../../model/administration.js';
import type { Destination } from '../../../model/destination.js';
import type { MessageView, PageOf } from '../../../model/views.js';
import { ChoreButtons } from '../actions/chores.js';
import { bytes, count } from '../format.js';
import { pathOf, read, type Query } from '../state/api.js';
import { SELDOM_MS, usePoll } from '../state/poll.js';
import { amendRoute, route } from '../state/route.js';
import { mayChange } from '../state/user.js';
import { previewOf } from './body.js';
import { Pager, useCursor } from './controls.js';
import { openDialog } from './dialog.js';
import { Icon } from './icon.js';
import { Empty, Loaded } from './layout.js';
import { MessageDrawer, StateBadge } from './message-drawer.js';
import { Table, type Column } from './table.js';
import { Age, Clipped, Count } from './values.js';

const PAGE_MESSAGES = 25;
const PREVIEW_BYTES = 512;
/** A search reports now and then. After this many reports it waits to be asked for more. */
const MAX_SEARCH_STEPS = 10;

interface ListProps {
  queue: Destination;
  canRetry: boolean;
  group?: Pick<MessageFilter, 'cause' | 'origin'>;
}

export function MessageList({ queue, canRetry, group }: ListProps): VNode {
  const filter = { ...group, selector: route.value.query.selector || undefined };
  const cursor = useCursor(JSON.stringify(filter));
  const query = { ...filter, after: cursor.after };
  const page = usePoll([queue, query], (signal) => readPage(queue, query, signal), SELDOM_MS);

  const [ticked, setTicked] = useState<ReadonlySet<string>>(new Set());
  const selectable = (page.data?.items ?? []).filter(({ state }) => state === 'waiting').map(({ id }) => id);
  // An action never reaches a ticked message that is no longer on show.
  const ids = selectable.filter((id) => ticked.has(id));

  function open(message: MessageView): void {
    openDialog(
      <MessageDrawer message={message} place={{ queue, after: cursor.after }}>
        {mayChange.value && message.state === 'waiting' && (
          <ChoreButtons
            queue={queue}
            filter={{ ids: [message.id] }}
            canRetry={canRetry && message.originalDestination !== null}
          />
        )}
      </MessageDrawer>,
    );
  }

  const columns: Column<MessageView>[] = [
    {
      title: 'Select',
      kind: 'control',
      heading: (
        <input
          type="checkbox"
          aria-label="Select all on this page"
          checked={ids.length > 0 && ids.length === selectable.length}
          indeterminate={ids.length > 0 && ids.length < selectable.length}
          onChange={({ currentTarget }) => setTicked(new Set(currentTarget.checked ? selectable : []))}
        />
      ),
      cell: ({ id, state }) => (
        <input
          type="checkbox"
          aria-label={`Select ${id}`}
          disabled={state !== 'waiting'}
          checked={ids.includes(id)}
          onChange={({ currentTarget }) =>
            setTicked(new Set(currentTarget.checked ? [...ids, id] : ids.filter((other) => other !== id)))
          }
        />
      ),
    },
    {
      title: 'Message',
      kind: 'main',
      cell: (message) => <MessageLink message={message} onOpen={() => open(message)} />,
    },
    { title: 'State', isMinor: true, cell: ({ state }) => <StateBadge state={state} /> },
    { title: 'Priority', kind: 'number', isMinor: true, cell: ({ priority }) => priority },
    {
      title: 'Redeliveries',
      kind: 'number',
      isMinor: true,
      cell: (row) => <Count value={row.redeliveries} tone="warn" />,
    },
    { title: 'Size', kind: 'number', isMinor: true, cell: ({ body }) => bytes(body.sizeBytes) },
    { title: 'Age', kind: 'number', cell: ({ arrivedAt }) => <Age since={arrivedAt} /> },
  ];

  const hasAny = page.data !== undefined && (page.data.items.length > 0 || page.data.next !== null || cursor.page > 1);
  return (
    <>
      <div class="toolbar">
        <SelectorField />
        {mayChange.value && (
          <div class="actions">
            {ids.length > 0 && <span class="tally">{count(ids.length)} selected</span>}
            <ChoreButtons
              queue={queue}
              filter={ids.length > 0 ? { ids } : filter}
              canRetry={canRetry}
              isDisabled={!hasAny || page.isOutdated}
            />
          </div>
        )}
      </div>
      <Loaded from={page}>
        {({ items, next }) => (
          <>
            <Table
              label="Messages"
              columns={columns}
              rows={items}
              keyOf={({ id }) => id}
              empty={
                <Empty icon="inbox" title={filter.selector ? 'No message matches' : 'No messages'}>
                  {next !== null && 'Only part of the queue has been searched. The next page searches on.'}
                </Empty>
              }
            />
            <Pager onPrevious={cursor.back} onNext={page.isOutdated ? null : cursor.forwardTo(next)}>
              Page {count(cursor.page)}
            </Pager>
          </>
        )}
      </Loaded>
    </>
  );
}

export function MessageLink({ message, onOpen }: { message: MessageView; onOpen: () => void }): VNode {
  return (
    <button type="button" class="stack opener" onClick={onOpen}>
      <Clipped text={previewOf(message.body).slice(0, PREVIEW_BYTES)} isCode />
      <small>
        <Clipped text={message.id} />
      </small>
    </button>
  );
}

/** It applies on Enter: half a selector is an error, and a search can be long. */
function SelectorField(): VNode {
  const applied = route.value.query.selector ?? '';
  const [typed, setTyped] = useState(applied);
  useEffect(() => setTyped(applied), [applied]);

  return (
    <form
      class="search wide"
      onSubmit={(event) => {
        event.preventDefault();
        amendRoute({ selector: typed.trim() || null });
      }}
    >
      <Icon name="filter" />
      <input
        type="search"
        class="code"
        aria-label="Selector"
        aria-keyshortcuts="/"
        placeholder="Selector, such as region = 'eu'"
        spellcheck={false}
        value={typed}
        onInput={({ currentTarget: { value } }) => {
          setTyped(value);
          if (value === '') amendRoute({ selector: null });
        }}
      />
      <kbd aria-hidden="true">{typed.trim() === applied ? '/' : 'Enter'}</kbd>
    </form>
  );
}

async function readPage(
  queue: Destination,
  query: Query & { after?: string },
  signal: AbortSignal,
): Promise<PageOf<MessageView>> {
  const items: MessageView[] = [];
  let next = query.after ?? null;
  for (let step = 0; step < MAX_SEARCH_STEPS && items.length < PAGE_MESSAGES; step++) {
    const paging = { after: next, limit: PAGE_MESSAGES - items.length, bodyBytes: PREVIEW_BYTES };
    const page: PageOf<MessageView> = await read(`${pathOf(queue)}/messages`, { ...query, ...paging }, signal);
    items.push(...page.items);
    next = page.next;
    if (next === null) break;
  }
  return { items, next };
}
