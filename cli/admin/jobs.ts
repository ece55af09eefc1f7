import type { WithHandle } from '../../model/admin/administration.js';
import type { JobView, PageOf } from '../../model/admin/views.js';
import { Exit, type ExitCode } from '../command.js';
import { printNotice, printJson, printLines } from '../display/output.js';
import { tableOf, type Column } from '../display/table.js';
import { formatCount } from '../display/text.js';
import { ApiClient, type AdminOptions } from './api-client.js';
import { EXCERPT_BYTES, excerptOf } from './browse.js';

export interface JobsOptions extends AdminOptions {
  readonly limit: number;
}

const PAGE_ITEMS = 200;

const COLUMNS: readonly Column<WithHandle<JobView>>[] = [
  ['HANDLE', ({ handle }) => handle],
  ['ID', ({ id }) => id],
  ['DUE', ({ dueAt }) => new Date(dueAt).toISOString().replace(/\.\d+/, '')],
  ['TO', ({ destinations }) => destinations.join()],
  ['BODY', ({ message }) => excerptOf(message.body)],
];

export async function listJobs(options: JobsOptions, signal: AbortSignal): Promise<ExitCode> {
  const api = new ApiClient(options, signal);
  const jobs: WithHandle<JobView>[] = [];
  let page: (PageOf<WithHandle<JobView>> & { total: number }) | undefined;
  do {
    const paging = { after: page?.next ?? undefined, limit: Math.min(PAGE_ITEMS, options.limit - jobs.length) };
    page = await api.get<PageOf<WithHandle<JobView>> & { total: number }>('jobs', {
      ...paging,
      bodyBytes: options.json ? undefined : EXCERPT_BYTES,
    });
    jobs.push(...page.items);
  } while (page.next !== null && jobs.length < options.limit);
  if (options.json) await printJson(jobs);
  else if (jobs.length === 0) printNotice('No jobs.');
  else await printLines(tableOf(COLUMNS, jobs));
  if (page.next !== null)
    printNotice(`Stopped at ${formatCount(jobs.length)} of ${formatCount(page.total)}; --limit shows more.`);
  return Exit.done;
}

export async function deleteJob(handle: string, options: AdminOptions, signal: AbortSignal): Promise<ExitCode> {
  const api = new ApiClient(options, signal);
  await api.delete(`jobs/${encodeURIComponent(handle)}`);
  if (options.json) await printJson({ handle, broker: api.broker });
  else await printLines([`Deleted the job ${handle} on ${api.brokerDescription}.`]);
  return Exit.done;
}
