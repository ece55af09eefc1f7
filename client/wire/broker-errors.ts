import type { Throwable } from '../../protocols/openwire/codec/commands.js';
import { BrokerError, type BrokerCode } from '../errors.js';

/** Keyed by the simple class name, which is the same in `javax.jms` and `jakarta.jms`. */
const CODES = new Map<string, BrokerCode>([
  ['SecurityException', 'not-permitted'],
  ['JMSSecurityException', 'not-permitted'],
  ['InvalidClientIDException', 'client-id-in-use'],
  ['InvalidSelectorException', 'selector-invalid'],
  ['DestinationDoesNotExistException', 'destination-missing'],
  ['ResourceAllocationException', 'limit-reached'],
]);

/** The exceptions that a broker sends just before it closes the connection. */
const DISCONNECT_EXCEPTIONS = new Set(['IOException', 'BrokerStoppedException']);

export function brokerErrorOf(exception: Throwable | null): BrokerError {
  return new BrokerError(CODES.get(classOf(exception)) ?? 'refused', `The broker refused: ${reasonOf(exception)}`);
}

export function isDisconnectNotice(exception: Throwable | null): boolean {
  return DISCONNECT_EXCEPTIONS.has(classOf(exception));
}

export function reasonOf(exception: Throwable | null): string {
  return exception?.message ?? classOf(exception);
}

function classOf(exception: Throwable | null): string {
  return exception?.className?.split('.').at(-1) ?? 'Exception';
}
