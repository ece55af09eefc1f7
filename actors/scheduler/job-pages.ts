import type { JobKey, JobPage } from '../../model/store/job-operations.js';
import type { Actor } from '../system/actor.js';
import type { Done } from '../system/done.js';
import { STORE } from '../system/store-mail.js';
import type { TimeSpan } from './scheduler-mail.js';

export const JOB_PAGE_LIMITS = { maxJobs: 1024, maxBytes: 1024 * 1024 };

export function firstJobKeyOf({ from }: TimeSpan): JobKey {
  return { due: from, serial: 0 };
}

/** Reads one page of jobs and calls `use` with it, or `failed`. */
export function readJobs(reader: Actor, from: JobKey, until: number, use: (page: JobPage) => void, failed: Done): void {
  reader.ask(STORE, { kind: 'readJobs', jobs: { from, until, ...JOB_PAGE_LIMITS } }, (outcome) => {
    if (outcome.failure) failed(outcome.failure);
    else use(outcome.value);
  });
}

/** Hands `use` the jobs that are due in the span, a page at a time, until there are no more or a step fails. */
export function forEachJobPage(
  reader: Actor,
  span: TimeSpan,
  use: (page: JobPage, done: Done) => void,
  done: Done,
): void {
  const readFrom = (from: JobKey): void => {
    const usePage = (page: JobPage): void =>
      use(page, (failure) => {
        if (failure || page.next === null || page.next.due > span.until) done(failure);
        else readFrom(page.next);
      });
    readJobs(reader, from, span.until, usePage, done);
  };
  readFrom(firstJobKeyOf(span));
}
