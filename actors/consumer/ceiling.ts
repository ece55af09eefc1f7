import type { ConsumerSubject } from '../../model/subject.js';
import type { ConsumerLink } from '../client.js';
import type { Context } from '../system/context.js';
import type { Window } from './window.js';

const warnedOf = new WeakSet<Window>();

/** For a consumer that has all the unacknowledged messages that it may: a pull finds nothing, and the log hears once. */
export function holdBack(
  window: Window,
  link: ConsumerLink,
  { id, clientId }: ConsumerSubject,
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
