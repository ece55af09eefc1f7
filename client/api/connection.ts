import type { MillraceError } from '../errors.js';
import type { Message, ReadonlyMessage } from './message.js';
import type {
  BrowseOptions,
  ConsumeOptions,
  HandleOptions,
  RequestOptions,
  SendOptions,
  WaitOptions,
} from './options.js';

/** Destinations are written `queue://name` or `topic://name`. A bare name is a queue. */
export interface Connection extends AsyncDisposable {
  readonly clientId: string;
  /** Resolves when the connection has ended, with the error unless `close()` ended it. It never rejects. */
  readonly closed: Promise<MillraceError | undefined>;

  /**
   * Sends a string as text, bytes as bytes, a Map as a map, `undefined` as no body, and anything else as JSON text.
   * Resolves to the message's id: once it is stored or, if the send is asynchronous, once there is room for more.
   */
  send(destination: string, body: unknown, options?: SendOptions): Promise<string>;
  /** Waits for the broker to confirm the sends and acknowledgements so far. Rejects if an asynchronous send failed. */
  flush(options?: WaitOptions): Promise<void>;
  /** Sends, and waits for the reply on a temporary queue. */
  request(destination: string, body: unknown, options?: RequestOptions): Promise<ReadonlyMessage>;

  consume(destination: string, options?: ConsumeOptions): Promise<Consumer>;
  /** Calls `handler` for each message, with `ack()` when it returns and `nack()` when it throws. */
  handle(destination: string, handler: (message: Message) => unknown, options?: HandleOptions): Promise<Subscription>;
  /** Iterates over the messages in a queue without consuming them. */
  browse(queue: string, options?: BrowseOptions): AsyncIterable<ReadonlyMessage>;
  /** Deletes a durable subscription that has no consumer. */
  unsubscribe(durable: string, options?: WaitOptions): Promise<void>;

  /** Commits when `work` returns, and rolls back when it throws. `options` bound the wait for the commit. */
  transaction<Result>(
    work: (transaction: Transaction) => Result | PromiseLike<Result>,
    options?: WaitOptions,
  ): Promise<Result>;

  /** Resolves to a destination that only this connection can consume from. Closing the connection deletes it. */
  createTemporary(kind: 'queue' | 'topic', options?: WaitOptions): Promise<string>;
  deleteTemporary(destination: string, options?: WaitOptions): Promise<void>;

  /** Lets handlers and sends finish, within `closeTimeout`. Rejects only for a failed send not yet reported. */
  close(): Promise<void>;
}

export interface Subscription extends AsyncDisposable {
  /** Resolves when the subscription has ended, with the error unless it was closed on purpose. It never rejects. */
  readonly closed: Promise<MillraceError | undefined>;
  /** Returns unacknowledged messages to the broker. It waits for running handlers, so a handler must not await it. */
  close(): Promise<void>;
}

/** A `for await` loop ends when the consumer is closed, and leaving the loop closes the consumer. */
export interface Consumer extends Subscription, AsyncIterable<Message> {
  /** The next message, or null if the `timeout` passes or the consumer is closed first. */
  receive(options?: WaitOptions): Promise<Message | null>;
}

export interface Transaction {
  send(destination: string, body: unknown, options?: SendOptions): Promise<string>;
  /** Consumes a message of the same connection with the commit. A rollback counts as `nack()`. */
  ack(message: Message): void;
}

export interface Pool extends AsyncDisposable {
  /** Borrows a handle on a shared connection. Closing the handle ends its consumers and leaves the socket open. */
  acquire(options?: WaitOptions): Promise<Connection>;
  close(): Promise<void>;
}
