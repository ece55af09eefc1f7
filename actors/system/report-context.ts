import type { Address } from './address.js';
import type { Context } from './context.js';
import type { Report } from './reports.js';

/** For code that lists the shard's actors. */
export interface ReportContext extends Context {
  /** What these actors of this shard say of themselves, or all of them. */
  reports(addresses?: readonly Address[]): Report[];
  /** For a scan in steps: each actor that exists now is asked when it is reached, even if it has gone by then. */
  eachReport(): Iterable<Report | null>;
}
