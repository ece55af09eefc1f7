import type { ScanPosition } from '../../actors/admin/admin-mail.js';
import type { QueueMail } from '../../actors/destination/queue-mail.js';
import type { Address } from '../../actors/system/address.js';
import type { ReplyValue } from '../../actors/system/mail.js';
import { MAX_PAGE_ITEMS, type MessageFilter } from '../../model/admin/administration.js';
import { quote, RefusedError } from '../../model/errors.js';
import { messageIdOf } from '../../model/message/envelope.js';
import { Message } from '../../model/message/message.js';
import type { AdminChannel } from '../../workers/ipc/admin-channel.js';

/**
 * Returns the handles of the waiting messages that a filter names by id or handle, or null if the filter has neither.
 * Rejects, before anything is changed, if no named message is waiting or if an id matches several messages.
 */
export async function resolveMessageHandles(
  channel: AdminChannel,
  queue: Address<QueueMail>,
  filter: MessageFilter,
  signal: AbortSignal | undefined,
): Promise<string[] | null> {
  const { ids, handles } = filter;
  const names = handles ?? ids;
  if (names === undefined) return null;
  if (names.length === 0) return [];
  const wanted = handles ? new Set(handles).size : Infinity;
  const handleByName = new Map<string, string>();
  const waiting = new Set<string>();
  let after: ScanPosition | null = null;
  do {
    if (signal?.aborted) return [];
    const limit = Math.min(MAX_PAGE_ITEMS, wanted - handleByName.size);
    const scan: ReplyValue<'readMessages'> = await channel.ask(queue, { kind: 'readMessages', filter, after, limit });
    for (const { handle, packed, isInFlight } of scan.seen) {
      const name = handles ? handle : messageIdOf(Message.fromPacked(packed).envelope);
      const known = handleByName.get(name) ?? handle;
      if (known !== handle) {
        const reason = `Several messages have the id ${quote(name)}; name them by their handles, such as ${known} and ${handle}`;
        throw new RefusedError('id-ambiguous', reason);
      }
      handleByName.set(name, handle);
      if (!isInFlight) waiting.add(handle);
    }
    after = scan.next;
  } while (after !== null && handleByName.size < wanted);
  if (waiting.size > 0) return [...waiting];
  const [inFlightName] = handleByName.keys();
  if (inFlightName !== undefined)
    throw new RefusedError('message-in-use', `A consumer has the message ${quote(inFlightName)}`);
  const others = names.length > 1 ? ', nor any of the others' : '';
  throw new RefusedError('message-missing', `The queue has no message ${quote(names[0] ?? '')}${others}`);
}
