import type { ClientConnection, ClientLink } from '../actors/client.js';
import type { ByteWriter } from '../model/codec/byte-writer.js';
import type { Log } from '../model/support/log.js';
import type { Authenticator } from './authenticator.js';

/** A byte stream to one client, as a protocol sees it. */
export interface Transport {
  /** The client's address, for logs. */
  readonly peer: string;
  /** The address at which the client reached the broker. */
  readonly local: string;
  /** Protocols write one frame here, and then call one of the two flush methods. */
  readonly output: ByteWriter;
  readonly congested: boolean;
  /** With the turn's one write. */
  flushSoon(): void;
  flushNow(): void;
  setReading(reading: boolean): void;
  setNoDelay(noDelay: boolean): void;
  /** Calls `action` after that time, unless the stream has closed. It replaces an earlier one that has yet to be called. */
  after(milliseconds: number, action: () => void): void;
  /** Each of these two replaces whichever was set before. */
  setDeadline(milliseconds: number, onTimeout: () => void): void;
  monitorInactivity(liveness: InactivityOptions): void;
  /** Sends what has been written, then hangs up. */
  close(): void;
}

/** Times are in milliseconds; 0 turns a part off. */
export interface InactivityOptions {
  readonly initialDelay: number;
  /** `onTimeout` is called after a silence of one and a half to two times this. */
  readonly readPeriod: number;
  /** `beat` is called as needed for the client to hear something at least this often. */
  readonly writePeriod: number;
  /** It ends the connection however lively that is, unless another watch has replaced this one. */
  readonly deadline?: { readonly milliseconds: number; readonly onTimeout: () => void };
  sendKeepAlive(): void;
  onTimeout(): void;
}

/** What the broker offers every protocol. */
export interface ProtocolHost {
  readonly brokerName: string;
  readonly brokerId: string;
  readonly log: Log;
  readonly accounts: Authenticator;
  connect(link: ClientLink): ClientConnection;
  /** A number that nothing else in the broker has. */
  uniqueNumber(): number;
  now(): number;
}
