import type { ScanPosition, BulkAction } from '../../actors/admin/admin-mail.js';
import type { Address } from '../../actors/system/address.js';
import type { ReplyValue, RequestBody } from '../../actors/system/mail.js';
import type { BulkOperation, BulkOperationResult, MessageFilter } from '../../model/admin/administration.js';
import { isQueue, isTemporary, type Destination } from '../../model/destination/destination.js';
import { quote, RefusedError } from '../../model/errors.js';
import { compileSelector } from '../../model/selector/selector.js';
import type { AdminChannel } from '../../workers/ipc/admin-channel.js';
import { addressOfQueue } from './browsing.js';
import { listConsumers } from './clients.js';
import { scanStartOf } from './counting.js';
import { resolveMessageHandles } from './message-lookup.js';
import { locateDestination } from './admin-context.js';
import { REGISTRY } from '../../actors/registry/registry-mail.js';
import { shardAgentOf } from '../../actors/shard-agent-mail.js';
import type { QueueMail } from '../../actors/destination/queue-mail.js';

/** Where in a queue work begins, and on which messages. */
interface Scope {
  readonly queue: Address<QueueMail>;
  readonly filter: MessageFilter;
  readonly start: ScanPosition | null;
}

export async function purge(
  line: AdminChannel,
  queue: Destination,
  bulkOperation: BulkOperation,
): Promise<BulkOperationResult> {
  return runBulkAction(line, await scopeOf(line, queue, bulkOperation), { action: 'purge' }, bulkOperation);
}

export async function move(
  line: AdminChannel,
  queue: Destination,
  to: Destination,
  bulkOperation: BulkOperation,
): Promise<BulkOperationResult> {
  if (to === queue) throw new RefusedError('destination-invalid', `The messages are in ${quote(to)} already`);
  // A move that is refused should leave no new destination behind, and one that cannot make it should take no message.
  const scope = await scopeOf(line, queue, bulkOperation);
  if (isTemporary(to)) await locateDestination(line, to);
  if (!isQueue(to)) await requireRecipients(line, to);
  if (!isTemporary(to)) await line.ask(REGISTRY, { kind: 'create', destination: to });
  return runBulkAction(
    line,
    scope,
    { action: 'move', to, nonDurable: bulkOperation.nonDurable ?? false },
    bulkOperation,
  );
}

export async function retry(
  line: AdminChannel,
  queue: Destination,
  bulkOperation: BulkOperation,
): Promise<BulkOperationResult> {
  const task = { action: 'retry', nonDurable: bulkOperation.nonDurable ?? false } as const;
  return runBulkAction(line, await scopeOf(line, queue, bulkOperation), task, bulkOperation);
}

async function scopeOf(
  line: AdminChannel,
  name: Destination,
  { filter = {}, asOf, signal }: BulkOperation,
): Promise<Scope> {
  const queue = await addressOfQueue(line, name);
  compileSelector(filter.selector ?? '');
  const start = asOf === undefined ? null : await scanStartOf(line, queue, asOf);
  const handles = await resolveMessageHandles(line, queue, filter, signal);
  return { queue, start, filter: handles === null ? filter : { handles } };
}

/** This only refuses a mistyped name at once. The queue judges each message for itself. */
async function requireRecipients(line: AdminChannel, topic: Destination): Promise<void> {
  const audiences = await Promise.all([
    line.ask(shardAgentOf(0), { kind: 'listForwards', destination: topic }),
    line.ask(REGISTRY, { kind: 'listDurables', destination: topic }),
    listConsumers(line, topic),
  ]);
  if (audiences.some(({ length }) => length > 0)) return;
  const reason = `Nothing would keep the messages: ${quote(topic)} has no subscriber, and forwards to no queue`;
  throw new RefusedError('subscriber-missing', reason);
}

/** Each stretch is synced before the next begins, so the work cannot outrun the disk. */
async function runBulkAction(
  line: AdminChannel,
  { queue, filter, start }: Scope,
  task: BulkAction,
  bulkOperation: BulkOperation,
): Promise<BulkOperationResult> {
  const { signal, onProgress } = bulkOperation;
  const limit = Math.min(bulkOperation.limit ?? Infinity, filter.handles?.length ?? Infinity);
  let result: BulkOperationResult = { examined: 0, changed: 0, skipped: 0 };
  let after = start;
  while (result.changed < limit && signal?.aborted !== true) {
    const question: RequestBody<'bulkAction'> = {
      kind: 'bulkAction',
      task,
      filter,
      after,
      limit: limit - result.changed,
    };
    const scan: ReplyValue<'bulkAction'> = await line.ask(queue, question);
    result = {
      examined: result.examined + scan.examined,
      changed: result.changed + scan.changed,
      skipped: result.skipped + scan.skipped,
    };
    after = scan.next;
    if (after === null) break;
    onProgress?.(result);
  }
  return result;
}
