import type { ConsumerPayload } from '../../model/message/advisory-payload.js';
import type { ConsumerLink } from '../client.js';
import type { Context } from '../system/context.js';
import type { PrefetchWindow } from './prefetch-window.js';

const warnedOf = new WeakSet<PrefetchWindow>();

/** Handles a consumer at the limit of unacknowledged messages: ends a timed-out pull, and logs one warning. */
export function handleUnacknowledgedLimit(
  window: PrefetchWindow,
  link: ConsumerLink,
  { id, clientId }: ConsumerPayload,
  context: Context,
): void {
  if (window.pull?.isDue) {
    window.endPull();
    link.deliverNothing();
  }
  if (warnedOf.has(window)) return;
  warnedOf.add(window);
  const text = `A consumer has ${window.outstanding} unacknowledged messages, and gets no more until it settles some`;
  context.log('warn', text, { consumer: id, clientId });
}
