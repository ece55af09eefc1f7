import type { Destination } from '../../model/destination.js';
import { quote, RefusedError } from '../../model/errors.js';
import { LATEST_DUE } from '../../model/job-operations.js';
import type { Message } from '../../model/message.js';
import type { JobOrder } from '../system/mail.js';
import { JOB_ID_PROPERTY } from './job-messages.js';
import { dueAt, textIn, wholeNumberIn } from './schedule.js';

export const MANAGEMENT_TOPIC: Destination = 'topic://ActiveMQ.Scheduler.Management';

const ACTION = 'AMQ_SCHEDULER_ACTION';

/** Reads a message to the management topic. Throws a RefusedError if it asks for nothing that can be done. */
export function orderIn({ properties, envelope }: Message): JobOrder {
  const action = textIn(properties, ACTION);
  const span = {
    from: dueAt(wholeNumberIn(properties, 'ACTION_START_TIME') ?? 0),
    until: dueAt(wholeNumberIn(properties, 'ACTION_END_TIME') ?? LATEST_DUE),
  };
  switch (action?.toUpperCase()) {
    case 'BROWSE':
      return { action: 'browse', span, replyTo: needed(envelope.headers.replyTo, 'BROWSE needs a JMSReplyTo') };
    case 'REMOVEALL':
      return { action: 'removeAll', span };
    case 'REMOVE':
      return { action: 'remove', id: needed(textIn(properties, JOB_ID_PROPERTY), `REMOVE needs a ${JOB_ID_PROPERTY}`) };
    default: {
      const given = action === null ? 'missing' : quote(action);
      throw new RefusedError('message-invalid', `${ACTION} is ${given}, but must be BROWSE, REMOVE or REMOVEALL`);
    }
  }
}

function needed<Value>(value: Value | null, reason: string): Value {
  if (value === null) throw new RefusedError('message-invalid', reason);
  return value;
}
