import type { JobKey, JobPage, JobRequest, StoredJob } from '../../model/store/job-operations.js';
import { messageLength } from '../../model/store/segment-reference.js';
import type { DamagedMessage, Page, PageRequest } from '../../model/store/store-operations.js';
import { hasMember } from './lanes/ranges.js';

export interface PageEntry {
  readonly position: number;
  readonly redeliveries: number;
  /** Null if the request omits this message, which is then not read. */
  readonly message: Buffer | null;
}

/** Takes entries in position order until the page is full, and reads no further entry. */
export function buildPage(
  { to, maxMessages, maxBytes, omit = [] }: PageRequest,
  entries: Iterable<PageEntry | DamagedMessage>,
): Page {
  const positions: number[] = [];
  const redeliveries: number[] = [];
  const messages: Buffer[] = [];
  const damaged: DamagedMessage[] = [];
  let bytes = 0;
  for (const entry of entries) {
    if ('message' in entry) {
      positions.push(entry.position);
      redeliveries.push(entry.redeliveries);
      if (entry.message !== null && !hasMember(omit, entry.position)) {
        messages.push(entry.message);
        bytes += messageLength(entry.message);
      }
    } else {
      damaged.push(entry);
      bytes += entry.bytes;
    }
    if (positions.length + damaged.length >= maxMessages || bytes >= maxBytes) {
      return { positions, redeliveries, messages, damaged, through: entry.position };
    }
  }
  return { positions, redeliveries, messages, damaged, through: to };
}

/** `keys` are in order, from the request's first key. `load` returns undefined for a damaged job. */
export function buildJobPage(
  { until, maxJobs, maxBytes }: JobRequest,
  keys: Iterable<JobKey>,
  load: (key: JobKey) => StoredJob | undefined,
): Omit<JobPage, 'total'> {
  const jobs: StoredJob[] = [];
  const damaged: JobKey[] = [];
  let bytes = 0;
  for (const key of keys) {
    const isFull = jobs.length >= maxJobs || (jobs.length > 0 && bytes >= maxBytes);
    if (isFull || key.due > until) return { jobs, damaged, next: { due: key.due, serial: key.serial } };
    const job = load(key);
    if (job === undefined) damaged.push(key);
    else jobs.push(job);
    bytes += job?.data.length ?? 0;
  }
  return { jobs, damaged, next: null };
}
