import type { SpilledMessages, SpoolId, SpoolPage, SpoolRequest } from '../../model/store/overflow-operations.js';

/** Keeps messages that do not fit in memory and need not outlive the broker. Calls take effect in the order made. */
export interface Overflow {
  /** The size of the files, including bytes not yet written. */
  readonly usedBytes: number;
  /** The appended bytes that are still only in memory. */
  readonly unwrittenBytes: number;
  /** libuv's error number while writing fails, or 0. Unwritten messages stay readable in memory and are retried. */
  readonly writeErrno: number;

  /** The messages may be views of large blocks. */
  append(spool: SpoolId, spilled: SpilledMessages): void;

  /** Sees all earlier appends and removals. A message that is lost or fails its checksum is listed as damaged. */
  read(request: SpoolRequest): Promise<SpoolPage>;

  remove(spool: SpoolId, positions: readonly number[]): void;

  /** Removes all messages of the spool. */
  drop(spool: SpoolId): void;
}
