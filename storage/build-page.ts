import type { JobKey, JobPage, JobRequest, StoredJob } from '../model/job-operations.js';
import type { Page, PageRequest } from '../model/store-operations.js';

export interface PageEntry {
  readonly position: number;
  readonly redeliveries: number;
  readonly message: Buffer;
}

/** Takes entries, which come in order of position, until the page is full. It asks for none beyond that. */
export function buildPage({ to, maxMessages, maxBytes }: PageRequest, entries: Iterable<PageEntry>): Page {
  const positions: number[] = [];
  const redeliveries: number[] = [];
  const messages: Buffer[] = [];
  let bytes = 0;
  for (const entry of entries) {
    positions.push(entry.position);
    redeliveries.push(entry.redeliveries);
    messages.push(entry.message);
    bytes += entry.message.length;
    if (messages.length >= maxMessages || bytes >= maxBytes) {
      return { positions, redeliveries, messages, through: entry.position };
    }
  }
  return { positions, redeliveries, messages, through: to };
}

/** `keys` are those from the request's first on, in order. Only the jobs that go in the page are loaded. */
export function buildJobPage<Key extends JobKey>(
  { until, maxJobs, maxBytes }: JobRequest,
  keys: Iterable<Key>,
  load: (key: Key) => StoredJob,
): Omit<JobPage, 'total'> {
  const jobs: StoredJob[] = [];
  let bytes = 0;
  for (const key of keys) {
    const isFull = jobs.length >= maxJobs || (jobs.length > 0 && bytes >= maxBytes);
    if (isFull || key.due > until) return { jobs, next: { due: key.due, serial: key.serial } };
    const job = load(key);
    jobs.push(job);
    bytes += job.data.length;
  }
  return { jobs, next: null };
}
