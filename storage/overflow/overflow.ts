import type { SpilledMessages, SpoolId, SpoolPage, SpoolRequest } from '../../model/store/overflow-operations.js';

/** Keeps messages that do not fit in memory and need not outlive the broker. Calls take effect in the order made. */
export interface Overflow {
  /** What its files take, with what is yet to be written. */
  readonly usedBytes: number;
  /** What it has been given and still holds in memory. */
  readonly unwrittenBytes: number;
  /** libuv's number for why writing fails, or 0. What could not be written stays in memory, can be read, and is tried again. */
  readonly writeErrno: number;

  /** The messages may be views of large blocks. */
  append(spool: SpoolId, spilled: SpilledMessages): void;

  /** Sees all earlier appends and removals. A message that is lost or fails its checksum is listed as damaged. */
  read(request: SpoolRequest): Promise<SpoolPage>;

  remove(spool: SpoolId, positions: readonly number[]): void;

  /** Removes all that the spool has. */
  drop(spool: SpoolId): void;
}
