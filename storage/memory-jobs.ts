import type { JobKey, JobPage, JobRequest, NewJob, StoredJob } from '../model/job-operations.js';
import { buildJobPage } from './build-page.js';
import { SortedList } from './sorted-list.js';

/** The scheduled jobs of the memory store. */
export class MemoryJobs {
  private readonly inOrder = new SortedList<JobKey, StoredJob>(
    (left, right) => left.due - right.due || left.serial - right.serial,
  );
  private readonly byId = new Map<string, Set<StoredJob>>();
  private count = 0;
  private lastSerial = 0;
  bytes = 0;

  /** Returns the serial of the first. */
  add(jobs: readonly NewJob[]): number {
    const firstSerial = this.lastSerial + 1;
    for (const { id, due, data } of jobs) {
      const job: StoredJob = { id, due, serial: ++this.lastSerial, data: Buffer.from(data) };
      this.inOrder.add(job);
      this.byId.set(id, (this.byId.get(id) ?? new Set<StoredJob>()).add(job));
      this.bytes += data.length;
    }
    this.count += jobs.length;
    return firstSerial;
  }

  remove(keys: Iterable<JobKey>): void {
    for (const key of keys) {
      const job = this.inOrder.take(key);
      if (job === undefined) continue;
      const namesakes = this.byId.get(job.id);
      namesakes?.delete(job);
      if (namesakes?.size === 0) this.byId.delete(job.id);
      this.bytes -= job.data.length;
      this.count--;
    }
  }

  removeById(id: string): void {
    this.remove(this.byId.get(id) ?? []);
  }

  read(request: JobRequest): JobPage {
    return { ...buildJobPage(request, this.inOrder.from(request.from), (job) => job), total: this.count };
  }
}
