import type { Destination } from '../../../model/destination/destination.js';

/** Is given bytes in which a body lies from `start` to `end`. */
export type OnBody = (bytes: Uint8Array, start: number, end: number) => void;

/** One connection, with plain calls for what happens for each message. What they write goes out when the tick ends. */
export interface BenchConnection {
  open(signal: AbortSignal): Promise<void>;
  /** Says what `send` is to send. */
  prepare(destination: Destination, body: Buffer): void;
  /** With `onConfirmed`, it asks the broker for an answer. */
  send(sequence: number, dueMs: number, onConfirmed: (() => void) | null): void;
  subscribe(destination: Destination, onBody: OnBody): Promise<void>;
  /** Covers all that has come since the last call. */
  acknowledge(): void;
  /** Sends and acknowledgements belong to the transaction until `commit`. */
  begin(): void;
  commit(onCommitted: () => void): void;
  /** Resolves when the broker has dealt with all that was written. */
  finish(): Promise<void>;
  /** Lets go of the socket, in whatever state. */
  destroy(): Promise<void>;
}
