import { MAX_PAGE_ITEMS } from '../../model/admin/administration.js';
import type { DestinationView, Overview } from '../../model/admin/views.js';
import type { Destination } from '../../model/destination/destination.js';
import { Exit, type ExitCode } from '../command.js';
import { printNotice, printJson, printLines } from '../display/output.js';
import { withProgress } from '../display/progress.js';
import { tableOf, type Column } from '../display/table.js';
import { counted, formatCount } from '../display/text.js';
import { formatAge } from '../display/units.js';
import { ApiClient, type AdminOptions } from './api-client.js';

export interface ListOptions extends AdminOptions {
  readonly kind?: string;
  readonly deadLetters?: boolean;
  readonly sort: 'name' | 'depth' | 'age';
  readonly limit?: number;
}

export interface DestinationListing {
  readonly items: readonly DestinationView[];
  readonly total: number;
}

const SORTS = { name: 'name', depth: '-depth', age: 'oldestMessageAt' } as const;

export async function list(search: string | undefined, options: ListOptions, signal: AbortSignal): Promise<ExitCode> {
  const { kind, deadLetters, limit = Infinity } = options;
  const api = new ApiClient(options, signal);
  // A Map lists a destination once, even if it moves from one page to the next.
  const found = new Map<Destination, DestinationView>();
  let total = Infinity;
  await withProgress(
    () => `Found ${counted(found.size, 'destination')}`,
    async () => {
      for (let offset = 0; offset < Math.min(total, limit); offset += MAX_PAGE_ITEMS) {
        const range = { offset, limit: Math.min(MAX_PAGE_ITEMS, limit - offset) };
        const query = { search, kind, deadLetters, sort: SORTS[options.sort], ...range };
        const page = await api.get<DestinationListing>('destinations', query);
        for (const view of page.items) found.set(view.destination, view);
        total = page.total;
      }
    },
  );
  const views = [...found.values()];
  if (options.json) await printJson(views);
  else if (views.length === 0) printNotice('No destinations.');
  else await printLines(tableOf(columnsAt((await api.get<Overview>('overview')).now), views));
  if (total > limit) printNotice(`${formatCount(total - limit)} more are not shown.`);
  return Exit.done;
}

/** The destination's name in the form that the commands accept. */
export function shortNameOf({ kind, name, destination }: DestinationView): string {
  return kind === 'queue' ? name : destination;
}

function columnsAt(now: number): Column<DestinationView>[] {
  return [
    ['DESTINATION', shortNameOf],
    ['DEPTH', (view) => view.depth],
    ['IN FLIGHT', (view) => view.inFlight],
    ['OLDEST', (view) => formatAge(view.oldestMessageAt, now), 'right'],
    ['CONSUMERS', (view) => view.consumers],
    ['ENQUEUED', (view) => view.enqueued],
    ['DEQUEUED', (view) => view.dequeued],
    ['DROPPED', (view) => Object.values(view.dropped).reduce((sum, count) => sum + count, 0)],
  ];
}
