import type { Failure, FailureCode } from '../../model/errors.js';
import type { Throwable } from './codec/commands.js';

const JMS_EXCEPTION = 'javax.jms.JMSException';
const XA_EXCEPTION = 'javax.transaction.xa.XAException';

/** Clients build the class that is named, so the names must be exact. Jakarta clients translate `javax` themselves. */
const CLASSES: Readonly<Record<FailureCode, string>> = {
  'client-id-in-use': 'javax.jms.InvalidClientIDException',
  'client-id-missing': 'javax.jms.InvalidClientIDException',
  'destination-missing': 'org.apache.activemq.DestinationDoesNotExistException',
  'destination-invalid': 'javax.jms.InvalidDestinationException',
  'destination-in-use': JMS_EXCEPTION,
  'selector-invalid': 'javax.jms.InvalidSelectorException',
  'subscription-in-use': JMS_EXCEPTION,
  'subscription-missing': 'javax.jms.InvalidDestinationException',
  'acknowledgement-unmatched': JMS_EXCEPTION,
  'transaction-missing': JMS_EXCEPTION,
  'transaction-rolled-back': XA_EXCEPTION,
  'branch-unknown': XA_EXCEPTION,
  'branch-misused': XA_EXCEPTION,
  'branch-in-doubt': XA_EXCEPTION,
  'message-invalid': 'javax.jms.MessageFormatException',
  'message-missing': JMS_EXCEPTION,
  'job-missing': JMS_EXCEPTION,
  'message-in-use': JMS_EXCEPTION,
  'id-ambiguous': JMS_EXCEPTION,
  'subscriber-missing': JMS_EXCEPTION,
  'count-outdated': JMS_EXCEPTION,
  'not-permitted': 'java.lang.SecurityException',
  'limit-reached': 'javax.jms.ResourceAllocationException',
  'store-failed': JMS_EXCEPTION,
  'illegal-state': 'java.lang.IllegalStateException',
  unsupported: JMS_EXCEPTION,
  gone: JMS_EXCEPTION,
};

/** An XAException has no field for its code on the wire; clients read it from the end of the message. */
const XA_CODES: Readonly<Partial<Record<FailureCode, number>>> = {
  'transaction-rolled-back': 100,
  'branch-unknown': -4,
  'branch-misused': -6,
  'branch-in-doubt': -7,
};

export function exceptionOf({ code, reason }: Failure): Throwable {
  const xaCode = XA_CODES[code];
  return throwable(CLASSES[code], xaCode === undefined ? reason : `${reason} xaErrorCode:${xaCode}`);
}

export function throwable(className: string, message: string): Throwable {
  return { className, message, stack: [], cause: null };
}

/** Formats an exception as Java's `toString` does. */
export function describeThrowable({ className, message }: Throwable): string {
  return [className, message].filter((part) => part !== null).join(': ');
}
