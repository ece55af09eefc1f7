import type { ClientConnection, ClientLink, CommandOf } from '../actors/client.js';
import { MalformedError, quote, type Failure } from '../model/errors.js';
import type { Endpoint } from '../model/settings.js';
import type { Credentials } from './accounts.js';
import type { SessionHost, Transport } from './transport.js';

/** The largest frame that a client may send before it has logged in. */
export const MAX_ANONYMOUS_FRAME_BYTES = 64 * 1024;
const MAX_ECHOED_NAME_CHARACTERS = 200;

/** What all protocols share: the life of one client's byte stream, tied to that of its connection actor. */
export abstract class Session implements ClientLink {
  hasLoggedIn = false;
  protected readonly connection: ClientConnection;
  /** Nothing more that the client sends is acted on. */
  protected hasEnded = false;

  constructor(
    protected readonly transport: Transport,
    protected readonly host: SessionHost,
    { connectAttemptTimeout }: Endpoint,
  ) {
    this.connection = host.connect(this);
    transport.setDeadline(connectAttemptTimeout, () =>
      this.disconnect(`The client sent no greeting in ${connectAttemptTimeout} ms`),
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

  /**
   * Submits `connect` if any of the `readings` of the client's credentials is good. If none is, the command gets its
   * refusal, and nothing more that the client sends is acted on.
   */
  protected logIn(readings: readonly [Credentials, ...Credentials[]], connect: CommandOf<'connect'>): void {
    const { peer } = this.transport;
    for (const credentials of readings) {
      const admission = this.host.accounts.admit(credentials);
      if (admission === null) continue;
      this.hasLoggedIn = true;
      return this.connection.submit({ ...connect, ...admission, peer });
    }
    this.hasEnded = true;
    const [{ userName }] = readings;
    this.host.log('warn', `A login has failed, ${userName === null ? 'with no user name' : `as ${quote(userName)}`}`, {
      peer,
    });
    // ActiveMQ's words, which clients are known to look for. They do not say which of the two was wrong.
    const reason = `User name [${userName?.slice(0, MAX_ECHOED_NAME_CHARACTERS) ?? null}] or password is invalid.`;
    const failure: Failure = { code: 'not-permitted', reason };
    this.connection.submit({ kind: 'refuse', failure, transaction: null, respond: connect.respond });
  }
}
