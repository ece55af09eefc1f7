import type { Listed } from '../../model/administration.js';
import type { JobView, PageOf } from '../../model/views.js';
import { Exit, type ExitCode } from '../command.js';
import { note, printJson, printLines } from '../display/output.js';
import { tableOf, type Column } from '../display/table.js';
import { figure } from '../display/text.js';
import { Api, type AdminOptions } from './api.js';
import { EXCERPT_BYTES, excerptOf } from './browse.js';

export interface JobsOptions extends AdminOptions {
  readonly limit: number;
}

const PAGE_ITEMS = 200;

const COLUMNS: readonly Column<Listed<JobView>>[] = [
  ['HANDLE', ({ handle }) => handle],
  ['ID', ({ id }) => id],
  ['DUE', ({ dueAt }) => new Date(dueAt).toISOString().replace(/\.\d+/, '')],
  ['TO', ({ destinations }) => destinations.join()],
  ['BODY', ({ message }) => excerptOf(message.body)],
];

export async function listJobs(options: JobsOptions, signal: AbortSignal): Promise<ExitCode> {
  const api = new Api(options, signal);
  const jobs: Listed<JobView>[] = [];
  let page: (PageOf<Listed<JobView>> & { total: number }) | undefined;
  do {
    const paging = { after: page?.next ?? undefined, limit: Math.min(PAGE_ITEMS, options.limit - jobs.length) };
    page = await api.get<PageOf<Listed<JobView>> & { total: number }>('jobs', {
      ...paging,
      bodyBytes: options.json ? undefined : EXCERPT_BYTES,
    });
    jobs.push(...page.items);
  } while (page.next !== null && jobs.length < options.limit);
  if (options.json) await printJson(jobs);
  else if (jobs.length === 0) note('No jobs.');
  else await printLines(tableOf(COLUMNS, jobs));
  if (page.next !== null) note(`Stopped at ${figure(jobs.length)} of ${figure(page.total)}; --limit shows more.`);
  return Exit.done;
}

export async function deleteJob(handle: string, options: AdminOptions, signal: AbortSignal): Promise<ExitCode> {
  const api = new Api(options, signal);
  await api.delete(`jobs/${encodeURIComponent(handle)}`);
  if (options.json) await printJson({ handle, broker: api.broker });
  else await printLines([`Deleted the job ${handle} on ${api.reached}.`]);
  return Exit.done;
}
