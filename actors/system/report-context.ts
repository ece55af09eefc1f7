import type { Address } from './address.js';
import type { Context } from './context.js';
import type { Report } from './reports.js';

/** For code that lists the shard's actors. */
export interface ReportContext extends Context {
  /** Returns the reports of the given actors, or of all actors on this shard. */
  reports(addresses?: readonly Address[]): Report[];
  /** For a scan in steps. Each actor that exists now reports when the scan reaches it, even if it has since retired. */
  eachReport(): Iterable<Report | null>;
}
