import { parseJobHandle } from '../../model/admin/handles.js';
import { quote, type Failure } from '../../model/errors.js';
import { MAX_DUE_TIME, type JobKey, type StoredJob } from '../../model/store/job-operations.js';
import { jobSlotOf } from '../../model/store/job-slot.js';
import type { Actor } from '../system/actor.js';
import type { Outcome } from '../system/mail.js';
import { STORE } from '../system/store-mail.js';
import { JOB_PAGE_LIMITS } from './job-pages.js';
import { handleOf } from './job.js';

/** Finds the one job that has this handle, or else this id. */
export function findJob(reader: Actor, name: string, then: (outcome: Outcome<JobKey>) => void): void {
  const handle = parseJobHandle(name);
  const slot = handle?.slot ?? jobSlotOf(name);
  const enough = handle ? 1 : 2;
  const found: StoredJob[] = [];
  const searchFrom = (from: JobKey): void => {
    reader.ask(
      STORE,
      { kind: 'readJobs', jobs: { from, until: MAX_DUE_TIME, slot, ...JOB_PAGE_LIMITS } },
      (outcome) => {
        if (outcome.failure) return then(outcome);
        const { jobs, next } = outcome.value;
        found.push(...jobs.filter((job) => name === (handle ? handleOf(job) : job.id)));
        if (next !== null && found.length < enough) return searchFrom(next);
        const [only, second] = found;
        if (only && !second) then({ failure: null, value: { due: only.due, serial: only.serial } });
        else then({ failure: only ? ambiguous(name) : missing(name) });
      },
    );
  };
  searchFrom({ due: 0, serial: handle?.firstSerial ?? 0 });
}

function ambiguous(id: string): Failure {
  return { code: 'id-ambiguous', reason: `Several jobs have the id ${quote(id)}; name one by its handle` };
}

function missing(name: string): Failure {
  return { code: 'job-missing', reason: `There is no job ${quote(name)}` };
}
