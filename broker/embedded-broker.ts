/** A broker that runs on worker threads of this process. */
export interface Broker {
  readonly name: string;
  /** For a client: the first OpenWire connector, with the port that it got, or else `vmUrl`. */
  readonly url: string;
  /** `vm://name`, by which `millrace/client` reaches it from this thread without a socket. */
  readonly vmUrl: string;
  /** One for each connector, in their order. */
  readonly urls: readonly string[];
  /** Of the console, with the port that it got; null without the option `admin`. */
  readonly adminUrl: string | null;
  /** Resolves, with the cause, only if the broker gives up by itself. It has then stopped. */
  readonly failure: Promise<Error>;
  /** Finishes what clients have sent, syncs the store, and ends every thread. It may be called more than once. */
  stop(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}
