import type { Failure, FailureCode } from '../../model/errors.js';
import type { Throwable } from './codec/commands.js';

const JMS_EXCEPTION = 'javax.jms.JMSException';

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
  'transaction-rolled-back': 'javax.transaction.xa.XAException',
  'not-permitted': 'java.lang.SecurityException',
  'limit-reached': 'javax.jms.ResourceAllocationException',
  'store-failed': JMS_EXCEPTION,
  'illegal-state': 'java.lang.IllegalStateException',
  unsupported: JMS_EXCEPTION,
  gone: JMS_EXCEPTION,
};

/** An XAException has no field for its code on the wire; clients read it from the end of the message. */
const ROLLED_BACK_SUFFIX = ' xaErrorCode:100';

export function exceptionOf({ code, reason }: Failure): Throwable {
  return throwable(CLASSES[code], code === 'transaction-rolled-back' ? reason + ROLLED_BACK_SUFFIX : reason);
}

export function throwable(className: string, message: string): Throwable {
  return { className, message, stack: [], cause: null };
}

/** As Java's `toString` gives it. */
export function describeThrowable({ className, message }: Throwable): string {
  return [className, message].filter((part) => part !== null).join(': ');
}
