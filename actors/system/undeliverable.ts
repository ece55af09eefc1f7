import type { Failure } from '../../model/errors.js';
import { STORE } from './address.js';
import type { Context } from './context.js';
import type { Incoming } from './mail.js';

const GONE: Failure = { code: 'gone', reason: 'The destination has been deleted' };

/** Stands in for an actor that has gone, so that nobody waits for it. */
export function bounce(context: Context, mail: Incoming): void {
  if (!('from' in mail)) return;
  const { from, token } = mail;
  switch (mail.kind) {
    // What these would have changed went with the destination, so there is nothing left to do.
    case 'commit':
    case 'prepare':
      if (mail.joint) context.send(STORE, { kind: 'abstain', joint: mail.joint, failure: null });
      return context.send(from, { kind: 'reply', token, failure: null, value: null });
    case 'barrier':
    case 'cancel':
    case 'unsubscribe':
      return context.send(from, { kind: 'reply', token, failure: null, value: null });
    case 'adopt':
      if (mail.joint) context.send(STORE, { kind: 'abstain', joint: mail.joint, failure: GONE });
      return context.send(from, { kind: 'reply', token, failure: GONE });
    default:
      return context.send(from, { kind: 'reply', token, failure: GONE });
  }
}
