import type { SpoolId, SpilledMessages, SpoolRequest, SpoolPage } from '../../model/store/overflow-operations.js';
import { STORE_THREAD, addressOf, type Address } from './address.js';

/** The address of the overflow files of the sender's own shard. */
export const OVERFLOW: Address<OverflowMail> = addressOf(STORE_THREAD - 1, 0);

/** Mail to a shard's overflow files. */
export interface OverflowMail {
  spill: { spool: SpoolId; spilled: SpilledMessages };
  readSpool: [{ page: SpoolRequest }, SpoolPage];
  removeSpilled: [{ spool: SpoolId; positions: readonly number[] }, null];
  dropSpool: { spool: SpoolId };
}
