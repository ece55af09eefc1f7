import { inspect } from 'node:util';

type UsageCode = 'url-invalid' | 'option-invalid' | 'destination-invalid' | 'closed';
type MessageCode = 'message-invalid' | 'message-too-large' | 'handler-failed';
type ConnectionCode = 'connection-failed' | 'connection-lost';
type TransactionCode = 'transaction-rolled-back' | 'transaction-in-doubt';
export type BrokerCode =
  | 'not-permitted'
  | 'client-id-in-use'
  | 'selector-invalid'
  | 'destination-missing'
  | 'limit-reached'
  | 'consumer-aborted'
  | 'refused';

export type ErrorCode = UsageCode | MessageCode | ConnectionCode | TransactionCode | BrokerCode | 'timeout';

/**
 * The base of every error that the client throws, except an AbortSignal's reason. Codes are stable; messages are not.
 */
export abstract class MillraceError<Code extends ErrorCode = ErrorCode> extends Error {
  constructor(
    readonly code: Code,
    message: string,
    options?: { cause?: unknown },
  ) {
    super(message, options);
  }
}

/** A call that cannot work as it is written. */
export class UsageError extends MillraceError<UsageCode> {
  override readonly name = 'UsageError';
}

/** One message cannot be written, read or handled. */
export class MessageError extends MillraceError<MessageCode> {
  override readonly name = 'MessageError';
}

/** No broker could be reached, or the connection to the broker was lost. */
export class ConnectionError extends MillraceError<ConnectionCode> {
  override readonly name = 'ConnectionError';
}

/** The broker refused an operation. */
export class BrokerError extends MillraceError<BrokerCode> {
  override readonly name = 'BrokerError';
}

export class TimeoutError extends MillraceError<'timeout'> {
  override readonly name = 'TimeoutError';
}

export class TransactionError extends MillraceError<TransactionCode> {
  override readonly name = 'TransactionError';
}

export function closedError(what: string): UsageError {
  return new UsageError('closed', `The ${what} is closed`);
}

export function timeoutError(what: string, milliseconds: number): TimeoutError {
  return new TimeoutError('timeout', `${what} within ${milliseconds} ms`);
}

/** Anything can be thrown, even what `String` cannot convert. */
export function textOfCause(cause: unknown): string {
  if (typeof cause === 'string') return cause;
  return cause instanceof Error ? String(cause.message) : inspect(cause);
}
