import { newCursor, type Cursor } from '../../actors/backlog/entry.js';
import type { ScanPosition } from '../../actors/admin/admin-mail.js';
import type { Address } from '../../actors/system/address.js';
import type { ReplyValue } from '../../actors/system/mail.js';
import type { MessageCount, MessageFilter } from '../../model/admin/administration.js';
import type { Destination } from '../../model/destination/destination.js';
import { RefusedError } from '../../model/errors.js';
import { digestOf } from '../../model/admin/handles.js';
import type { AdminChannel } from '../../workers/ipc/admin-channel.js';
import { addressOfQueue } from './browsing.js';
import { scanPositionOf, tokenOfScanPosition } from './page-tokens.js';
import { shardAgentOf } from '../../actors/shard-agent-mail.js';

export async function countMessages(
  line: AdminChannel,
  queue: Destination,
  filter: MessageFilter,
  signal: AbortSignal | undefined,
): Promise<MessageCount> {
  const address = await addressOfQueue(line, queue);
  let after: ScanPosition | null = null;
  let ends: Cursor | undefined;
  let count = 0;
  do {
    if (signal?.aborted) throw new RefusedError('gone', 'The count was stopped');
    const scan: ReplyValue<'bulkAction'> = await line.ask(address, {
      kind: 'bulkAction',
      task: { action: 'count' },
      filter,
      after,
      limit: Infinity,
    });
    count += scan.changed;
    ends ??= scan.ends;
    after = scan.next;
  } while (after !== null);
  return {
    count,
    asOf: (await prefixOf(line, address)) + tokenOfScanPosition({ cursor: newCursor(), ends, last: null }),
  };
}

/** The start of a scan that sees nothing which arrived after the count. */
export async function scanStartOf(line: AdminChannel, queue: Address, asOf: string): Promise<ScanPosition> {
  const prefix = await prefixOf(line, queue);
  if (asOf.startsWith(prefix)) return scanPositionOf(asOf.slice(prefix.length));
  const reason = 'The count is not of this queue as it is now, which may have been made anew or restarted; count again';
  throw new RefusedError('count-outdated', reason);
}

/** A bookmark means nothing to another queue, or in another run. */
async function prefixOf(line: AdminChannel, queue: Address): Promise<string> {
  const { brokerId } = await line.ask(shardAgentOf(0), { kind: 'brokerStatus' });
  return `${digestOf(brokerId, queue)}-`;
}
