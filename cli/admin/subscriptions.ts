import { MAX_PAGE_ITEMS } from '../../model/admin/administration.js';
import type { SubscriptionView } from '../../model/admin/views.js';
import type { Destination } from '../../model/destination/destination.js';
import { Exit, type ExitCode } from '../command.js';
import { printNotice, printJson, printLines } from '../display/output.js';
import { tableOf, type Column } from '../display/table.js';
import { formatBytes } from '../display/units.js';
import { ApiClient, type AdminOptions } from './api-client.js';

const COLUMNS: Column<SubscriptionView>[] = [
  ['CLIENT', (view) => view.clientId],
  ['NAME', (view) => view.durableName ?? ''],
  ['TOPICS', (view) => view.destinations.join(', ')],
  ['STATE', (view) => (view.consumerId === null ? 'away' : 'connected')],
  ['WAITING', (view) => view.matched],
  ['RETAINED', (view) => formatBytes(view.retainedBytes ?? 0), 'right'],
];

/** Lists the durable subscriptions, in descending order of retained bytes. */
export async function listDurableSubscriptions(
  destination: Destination | undefined,
  options: AdminOptions,
  signal: AbortSignal,
): Promise<ExitCode> {
  const api = new ApiClient(options, signal);
  // A Map lists a subscription once, even if it moves from one page to the next.
  const found = new Map<string, SubscriptionView>();
  for (let offset = 0, total = Infinity; offset < total; offset += MAX_PAGE_ITEMS) {
    const query = { destination, offset, limit: MAX_PAGE_ITEMS };
    const page = await api.get<{ items: SubscriptionView[]; total: number }>('subscriptions', query);
    for (const view of page.items) {
      if (view.durableName !== null) found.set(JSON.stringify([view.clientId, view.durableName]), view);
    }
    total = page.total;
  }
  const views = [...found.values()].toSorted((a, b) => (b.retainedBytes ?? 0) - (a.retainedBytes ?? 0));
  if (options.json) await printJson(views);
  else if (views.length === 0) printNotice('No durable subscriptions.');
  else await printLines(tableOf(COLUMNS, views));
  return Exit.done;
}
