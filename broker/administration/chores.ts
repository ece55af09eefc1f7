import type { Bookmark, Task } from '../../actors/operator/operator-mail.js';
import { REGISTRY, type Address } from '../../actors/system/address.js';
import type { Answer, Question } from '../../actors/system/mail.js';
import type { Chore, ChoreResult } from '../../model/administration.js';
import { isTemporary, type Destination } from '../../model/destination.js';
import { quote, RefusedError } from '../../model/errors.js';
import { compileSelector } from '../../model/selector/selector.js';
import type { Line } from '../../workers/line.js';
import { addressOfQueue } from './browsing.js';
import { listHoldings } from './clients.js';
import { addressOf } from './site.js';

export async function purge(line: Line, queue: Destination, chore: Chore): Promise<ChoreResult> {
  return workThrough(line, await addressOfQueue(line, queue), { action: 'purge' }, chore);
}

export async function move(line: Line, queue: Destination, to: Destination, chore: Chore): Promise<ChoreResult> {
  if (to === queue) throw new RefusedError('destination-invalid', `The messages are in ${quote(to)} already`);
  const address = await addressOfQueue(line, queue);
  // A move that is refused should leave no new destination behind, and one that cannot make it should take no message.
  compileSelector(chore.filter?.selector ?? '');
  if (isTemporary(to)) await addressOf(line, to);
  else await line.ask(REGISTRY, { kind: 'create', destination: to });
  return workThrough(line, address, { action: 'move', to }, chore);
}

export async function retry(line: Line, queue: Destination, chore: Chore): Promise<ChoreResult> {
  const address = await addressOfQueue(line, queue);
  const reports = await listHoldings(line, null);
  const holdings = reports.map(({ id, destination, subscription }) => ({ id, destination, subscription }));
  return workThrough(line, address, { action: 'retry', holdings }, chore);
}

/** Each stretch is synced before the next begins, so the work cannot outrun the disk. */
async function workThrough(line: Line, queue: Address, task: Task, chore: Chore): Promise<ChoreResult> {
  const { filter = {}, limit = Infinity, signal, onProgress } = chore;
  let result: ChoreResult = { examined: 0, changed: 0, skipped: 0 };
  let after: Bookmark | null = null;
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
