import type { Destination } from '../../model/destination/destination.js';
import { quote, RefusedError } from '../../model/errors.js';
import type { Message } from '../../model/message/message.js';
import { MAX_DUE_TIME } from '../../model/store/job-operations.js';
import { JOB_ID_PROPERTY } from './job-messages.js';
import { clampDueTime, textProperty, integerProperty } from './schedule.js';
import type { JobCommand } from './scheduler-mail.js';

export const SCHEDULER_MANAGEMENT_TOPIC: Destination = 'topic://ActiveMQ.Scheduler.Management';

const ACTION = 'AMQ_SCHEDULER_ACTION';

/** Parses a message to the management topic. Throws a RefusedError if it is not a valid command. */
export function parseJobCommand({ properties, envelope }: Message): JobCommand {
  const action = textProperty(properties, ACTION);
  const span = {
    from: clampDueTime(integerProperty(properties, 'ACTION_START_TIME') ?? 0),
    until: clampDueTime(integerProperty(properties, 'ACTION_END_TIME') ?? MAX_DUE_TIME),
  };
  switch (action?.toUpperCase()) {
    case 'BROWSE':
      return { action: 'browse', span, replyTo: needed(envelope.headers.replyTo, 'BROWSE needs a JMSReplyTo') };
    case 'REMOVEALL':
      return { action: 'removeAll', span };
    case 'REMOVE':
      return {
        action: 'remove',
        id: needed(textProperty(properties, JOB_ID_PROPERTY), `REMOVE needs a ${JOB_ID_PROPERTY}`),
      };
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
