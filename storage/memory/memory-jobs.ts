import type { JobKey, JobPage, JobRequest, NewJob, StoredJob } from '../../model/store/job-operations.js';
import { jobSlotOf } from '../../model/store/job-slot.js';
import { buildJobPage } from '../records/build-page.js';
import { SortedList } from '../sorted-list.js';

/** The scheduled jobs of the memory store. */
export class MemoryJobs {
  private readonly inOrder = new SortedList<JobKey, StoredJob>(
    (left, right) => left.due - right.due || left.serial - right.serial,
  );
  /** Each set is in the order of the serials. */
  private readonly bySlot = new Map<number, Set<StoredJob>>();
  private count = 0;
  private lastSerial = 0;
  bytes = 0;

  /** Returns the serial of the first. */
  add(jobs: readonly NewJob[]): number {
    const firstSerial = this.lastSerial + 1;
    for (const { id, due, data } of jobs) {
      const job: StoredJob = { id, due, serial: ++this.lastSerial, data: Buffer.from(data) };
      this.inOrder.add(job);
      const slot = jobSlotOf(id);
      this.bySlot.set(slot, (this.bySlot.get(slot) ?? new Set<StoredJob>()).add(job));
      this.bytes += data.length;
    }
    this.count += jobs.length;
    return firstSerial;
  }

  remove(keys: Iterable<JobKey>): void {
    for (const key of keys) {
      const job = this.inOrder.take(key);
      if (job === undefined) continue;
      const slot = jobSlotOf(job.id);
      const sharers = this.bySlot.get(slot);
      sharers?.delete(job);
      if (sharers?.size === 0) this.bySlot.delete(slot);
      this.bytes -= job.data.length;
      this.count--;
    }
  }

  removeById(id: string): void {
    this.remove(this.inSlot(jobSlotOf(id), 0).filter((job) => job.id === id));
  }

  read(request: JobRequest): JobPage {
    const { from, slot } = request;
    const jobs = slot === undefined ? this.inOrder.from(from) : this.inSlot(slot, from.serial);
    return { ...buildJobPage(request, jobs, (job) => job), total: this.count };
  }

  private inSlot(slot: number, firstSerial: number): StoredJob[] {
    return [...(this.bySlot.get(slot) ?? [])].filter(({ serial }) => serial >= firstSerial);
  }
}
