import { isQueue, type Destination } from '../../model/destination/destination.js';
import { quote, type Failure } from '../../model/errors.js';
import type { Request } from '../system/mail.js';

/** Returns the reason why the destination may not be deleted under the request's condition, or null if it may. */
export function refusalToDelete(
  { when }: Request<'retire'>,
  destination: Destination,
  hasReaders: boolean,
  isIdle: boolean,
): Failure | null {
  if (when === 'now' || (when === 'unused' ? !hasReaders : isIdle)) return null;
  const readers = isQueue(destination) ? 'consumers' : 'subscribers';
  return { code: 'destination-in-use', reason: `${quote(destination)} has ${hasReaders ? readers : 'messages'}` };
}
