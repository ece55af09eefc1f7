/** A broker that runs on worker threads of this process. */
export interface Broker {
  readonly name: string;
  /** The URL for clients: the first OpenWire connector with its actual port, or `vmUrl` if there is none. */
  readonly url: string;
  /** `vm://name`, by which `millrace/client` reaches the broker from this thread without a socket. */
  readonly vmUrl: string;
  /** The URL of each connector, in the order of the connectors. */
  readonly urls: readonly string[];
  /** The console's URL with its actual port, or null without the option `admin`. */
  readonly adminUrl: string | null;
  /** Resolves with the cause if the broker fails and stops by itself. Otherwise it stays pending. */
  readonly failure: Promise<Error>;
  /** Finishes what clients have sent, syncs the store, and ends every thread. It may be called more than once. */
  stop(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}
