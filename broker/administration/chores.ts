import type { Bookmark, Task } from '../../actors/operator/operator-mail.js';
import { REGISTRY, stewardOf, type Address } from '../../actors/system/address.js';
import type { Answer, Question } from '../../actors/system/mail.js';
import type { Chore, ChoreResult, MessageFilter } from '../../model/administration.js';
import { isQueue, isTemporary, type Destination } from '../../model/destination.js';
import { quote, RefusedError } from '../../model/errors.js';
import { compileSelector } from '../../model/selector/selector.js';
import type { Line } from '../../workers/line.js';
import { addressOfQueue } from './browsing.js';
import { listConsumers } from './clients.js';
import { startOf } from './counting.js';
import { findNamed } from './named-messages.js';
import { addressOf } from './site.js';

/** Where in a queue work begins, and on which messages. */
interface Scope {
  readonly queue: Address;
  readonly filter: MessageFilter;
  readonly start: Bookmark | null;
}

export async function purge(line: Line, queue: Destination, chore: Chore): Promise<ChoreResult> {
  return workThrough(line, await scopeOf(line, queue, chore), { action: 'purge' }, chore);
}

export async function move(line: Line, queue: Destination, to: Destination, chore: Chore): Promise<ChoreResult> {
  if (to === queue) throw new RefusedError('destination-invalid', `The messages are in ${quote(to)} already`);
  // A move that is refused should leave no new destination behind, and one that cannot make it should take no message.
  const scope = await scopeOf(line, queue, chore);
  if (isTemporary(to)) await addressOf(line, to);
  if (!isQueue(to)) await requireAudience(line, to);
  if (!isTemporary(to)) await line.ask(REGISTRY, { kind: 'create', destination: to });
  return workThrough(line, scope, { action: 'move', to, nonDurable: chore.nonDurable ?? false }, chore);
}

export async function retry(line: Line, queue: Destination, chore: Chore): Promise<ChoreResult> {
  const task = { action: 'retry', nonDurable: chore.nonDurable ?? false } as const;
  return workThrough(line, await scopeOf(line, queue, chore), task, chore);
}

async function scopeOf(line: Line, name: Destination, { filter = {}, asOf, signal }: Chore): Promise<Scope> {
  const queue = await addressOfQueue(line, name);
  compileSelector(filter.selector ?? '');
  const start = asOf === undefined ? null : await startOf(line, queue, asOf);
  const handles = await findNamed(line, queue, filter, signal);
  return { queue, start, filter: handles === null ? filter : { handles } };
}

/** This only refuses a mistyped name at once. The queue judges each message for itself. */
async function requireAudience(line: Line, topic: Destination): Promise<void> {
  const audiences = await Promise.all([
    line.ask(stewardOf(0), { kind: 'listForwards', destination: topic }),
    line.ask(REGISTRY, { kind: 'listDurables', destination: topic }),
    listConsumers(line, topic),
  ]);
  if (audiences.some(({ length }) => length > 0)) return;
  const reason = `Nothing would keep the messages: ${quote(topic)} has no subscriber, and forwards to no queue`;
  throw new RefusedError('subscriber-missing', reason);
}

/** Each stretch is synced before the next begins, so the work cannot outrun the disk. */
async function workThrough(
  line: Line,
  { queue, filter, start }: Scope,
  task: Task,
  chore: Chore,
): Promise<ChoreResult> {
  const { signal, onProgress } = chore;
  const limit = Math.min(chore.limit ?? Infinity, filter.handles?.length ?? Infinity);
  let result: ChoreResult = { examined: 0, changed: 0, skipped: 0 };
  let after = start;
  while (result.changed < limit && signal?.aborted !== true) {
    const question: Question<'workOn'> = { kind: 'workOn', task, filter, after, limit: limit - result.changed };
    const stretch: Answer<'workOn'> = await line.ask(queue, question);
    result = {
      examined: result.examined + stretch.examined,
      changed: result.changed + stretch.changed,
      skipped: result.skipped + stretch.skipped,
    };
    after = stretch.next;
    if (after === null) break;
    onProgress?.(result);
  }
  return result;
}
