import type { ClientConnection, ClientLink } from '../actors/client.js';
import { MalformedError, type Failure } from '../model/errors.js';
import type { SessionHost, Transport } from './transport.js';

const GREETING_TIMEOUT_MS = 30_000;
/** The largest frame that a client may send before it has said who it is. */
export const MAX_ANONYMOUS_FRAME_BYTES = 64 * 1024;

/** What all protocols share: the life of one client's byte stream, tied to that of its connection actor. */
export abstract class Session implements ClientLink {
  protected readonly connection: ClientConnection;
  /** Nothing more that the client sends is acted on. */
  protected hasEnded = false;

  constructor(
    protected readonly transport: Transport,
    protected readonly host: SessionHost,
  ) {
    this.connection = host.connect(this);
    transport.setDeadline(GREETING_TIMEOUT_MS, () =>
      this.disconnect(`The client sent no greeting in ${GREETING_TIMEOUT_MS} ms`),
    );
  }

  /** Decodes and acts on the chunk, for as long as `hasEnded` is false. Throws MalformedError for bad input. */
  protected abstract read(chunk: Buffer): void;

  /** Tells the client why the broker hangs up. */
  protected abstract writeFarewell(reason: string): void;

  abstract reportFailure(failure: Failure): void;

  get congested(): boolean {
    return this.transport.congested;
  }

  receive(chunk: Buffer): void {
    if (this.hasEnded) return;
    try {
      this.read(chunk);
    } catch (error) {
      if (!(error instanceof MalformedError)) throw error;
      this.disconnect(error.message);
    }
  }

  outputDrained(): void {
    this.connection.outputDrained();
  }

  setReading(reading: boolean): void {
    this.transport.setReading(reading);
  }

  disconnect(reason: string): void {
    if (this.hasEnded) return;
    this.host.log('warn', `Closing a connection: ${reason}`, { peer: this.transport.peer });
    this.end(reason);
  }

  /** Finishes and answers what the client has sent, then hangs up. It may be called again, as when the socket breaks. */
  end(reason: string | null, then?: () => void): void {
    this.hasEnded = true;
    const respond = (): void => {
      if (reason !== null) this.writeFarewell(reason);
      this.transport.close();
      then?.();
    };
    this.connection.submit({ kind: 'close', orderly: false, lastSeen: 'unknown', respond });
  }
}
