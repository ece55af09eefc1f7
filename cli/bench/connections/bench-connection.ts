import type { Destination } from '../../../model/destination/destination.js';

/** Receives a buffer that holds a message body from `start` to `end`. */
export type OnBody = (bytes: Uint8Array, start: number, end: number) => void;

/** A connection that uses callbacks, not promises, for each message. Writes are flushed at the end of the tick. */
export interface BenchConnection {
  open(signal: AbortSignal): Promise<void>;
  /** Sets the destination and body that `send` uses. */
  prepare(destination: Destination, body: Buffer): void;
  /** With `onConfirmed`, the send asks the broker for a confirmation. */
  send(sequence: number, dueMs: number, onConfirmed: (() => void) | null): void;
  subscribe(destination: Destination, onBody: OnBody): Promise<void>;
  /** Acknowledges every message received since the last call. */
  acknowledge(): void;
  /** Sends and acknowledgements belong to the transaction until `commit`. */
  begin(): void;
  commit(onCommitted: () => void): void;
  /** Resolves when the broker has processed everything that was written. */
  finish(): Promise<void>;
  /** Closes the socket, whatever its state. */
  destroy(): Promise<void>;
}
