import type { Failure } from '../../model/errors.js';
import type { Context } from './context.js';
import type { IncomingMail } from './mail.js';
import { STORE } from './store-mail.js';

const GONE: Failure = { code: 'gone', reason: 'The destination has been deleted' };

/** Replies on behalf of an actor that has retired, so that no sender waits for ever. */
export function replyUndeliverable(context: Context, mail: IncomingMail): void {
  if (!('from' in mail)) return;
  const { from, token } = mail;
  switch (mail.kind) {
    // These requests succeed, because the state that they would change was deleted with the destination.
    case 'commit':
    case 'prepare':
      if (mail.atomicGroup)
        context.send(STORE, { kind: 'skipGroupPart', atomicGroup: mail.atomicGroup, failure: null });
      return context.send(from, { kind: 'reply', token, failure: null, value: null });
    case 'barrier':
    case 'cancel':
    case 'unsubscribe':
      return context.send(from, { kind: 'reply', token, failure: null, value: null });
    case 'enqueueInternal':
      if (mail.atomicGroup)
        context.send(STORE, { kind: 'skipGroupPart', atomicGroup: mail.atomicGroup, failure: GONE });
      return context.send(from, { kind: 'reply', token, failure: GONE });
    default:
      return context.send(from, { kind: 'reply', token, failure: GONE });
  }
}
