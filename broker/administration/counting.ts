import { newCursor, type Cursor } from '../../actors/backlog/entry.js';
import type { Bookmark } from '../../actors/operator/operator-mail.js';
import { stewardOf, type Address } from '../../actors/system/address.js';
import type { Answer } from '../../actors/system/mail.js';
import type { MessageCount, MessageFilter } from '../../model/administration.js';
import type { Destination } from '../../model/destination.js';
import { RefusedError } from '../../model/errors.js';
import { digestOf } from '../../model/handles.js';
import type { Line } from '../../workers/line.js';
import { addressOfQueue } from './browsing.js';
import { bookmarkOf, tokenOfBookmark } from './page-tokens.js';

export async function countMessages(
  line: Line,
  queue: Destination,
  filter: MessageFilter,
  signal: AbortSignal | undefined,
): Promise<MessageCount> {
  const address = await addressOfQueue(line, queue);
  let after: Bookmark | null = null;
  let ends: Cursor | undefined;
  let count = 0;
  do {
    if (signal?.aborted) throw new RefusedError('gone', 'The count was stopped');
    const stretch: Answer<'workOn'> = await line.ask(address, {
      kind: 'workOn',
      task: { action: 'count' },
      filter,
      after,
      limit: Infinity,
    });
    count += stretch.changed;
    ends ??= stretch.ends;
    after = stretch.next;
  } while (after !== null);
  return { count, asOf: (await prefixOf(line, address)) + tokenOfBookmark({ cursor: newCursor(), ends, last: null }) };
}

/** The start of a scan that sees nothing which arrived after the count. */
export async function startOf(line: Line, queue: Address, asOf: string): Promise<Bookmark> {
  const prefix = await prefixOf(line, queue);
  if (asOf.startsWith(prefix)) return bookmarkOf(asOf.slice(prefix.length));
  const reason = 'The count is not of this queue as it is now, which may have been made anew or restarted; count again';
  throw new RefusedError('count-outdated', reason);
}

/** A bookmark means nothing to another queue, or in another run. */
async function prefixOf(line: Line, queue: Address): Promise<string> {
  const { brokerId } = await line.ask(stewardOf(0), { kind: 'vitals' });
  return `${digestOf(brokerId, queue)}-`;
}
