import type { ClientConnection, ClientLink, CommandOf } from '../actors/client.js';
import { MalformedError, quote, type Failure } from '../model/errors.js';
import { hostOf } from '../model/support/host-and-port.js';
import { TOO_MANY_FAILURES } from '../model/support/login-throttle.js';
import type { Endpoint } from '../model/settings/settings.js';
import type { Login, CredentialCandidates } from './authenticator.js';
import type { ProtocolHost, Transport } from './transport.js';

/** The largest frame that a client may send before it has logged in. */
export const MAX_ANONYMOUS_FRAME_BYTES = 64 * 1024;
const MAX_ECHOED_NAME_CHARACTERS = 200;
/** Keeps a client that is turned away from coming straight back. */
const THROTTLED_CLOSE_DELAY_MS = 1000;

/** What all protocols share: the life of one client's byte stream, tied to that of its connection actor. */
export abstract class ProtocolHandler implements ClientLink {
  hasLoggedIn = false;
  protected readonly connection: ClientConnection;
  /** Nothing more that the client sends is acted on. */
  protected hasEnded = false;
  protected abstract readonly decoder: { push(chunk: Buffer): void };
  private login: Login | null = null;
  /** While a login is delayed, what the client sent after it stays undecoded. */
  private isLoginDelayed = false;
  private hasInputEnded = false;
  private actorWantsInput = true;

  constructor(
    protected readonly transport: Transport,
    protected readonly host: ProtocolHost,
    { connectAttemptTimeout }: Endpoint,
  ) {
    this.connection = host.connect(this);
    transport.setDeadline(connectAttemptTimeout, () =>
      this.disconnect(`The client sent no greeting in ${connectAttemptTimeout} ms`),
    );
  }

  /** What it holds of a frame that has yet to end. */
  abstract get unfinishedBytes(): number;

  /** Acts on what the decoder has, for as long as `mayDecode` holds. Throws MalformedError for bad input. */
  protected abstract read(): void;

  /** Tells the client why the broker hangs up. */
  protected abstract writeCloseReason(reason: string): void;

  abstract reportFailure(failure: Failure): void;

  get congested(): boolean {
    return this.transport.congested;
  }

  protected get mayDecode(): boolean {
    return !this.hasEnded && !this.isLoginDelayed;
  }

  receive(chunk: Buffer): void {
    if (this.hasEnded) return;
    this.decoder.push(chunk);
    this.decode();
  }

  /** The client will send no more, but may still be reading, as after `nc` has sent a file. */
  inputEnded(): void {
    this.hasInputEnded = true;
    if (!this.isLoginDelayed) this.end(null);
  }

  /** Hangs up if the client's login would no longer give it what it has. */
  revalidateLogin(): void {
    const objection = this.login && this.host.accounts.revocationReason(this.login);
    if (objection) this.disconnect(objection);
  }

  outputDrained(): void {
    this.connection.outputDrained();
  }

  setReading(reading: boolean): void {
    this.actorWantsInput = reading;
    this.transport.setReading(reading && !this.isLoginDelayed);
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
      if (reason !== null) this.writeCloseReason(reason);
      this.transport.close();
      then?.();
    };
    this.connection.submit({ kind: 'close', orderly: false, lastSeen: 'unknown', respond });
  }

  /**
   * Submits `connect` and calls `onLoggedIn` if any of the `readings` of the client's credentials is good. If none is,
   * the command gets its refusal, and nothing more that the client sends is acted on. After failures, either is delayed.
   */
  protected logIn(readings: CredentialCandidates, connect: CommandOf<'connect'>, onLoggedIn?: () => void): void {
    const delay = this.host.accounts.delayOf(readings, hostOf(this.transport.peer));
    if (delay === 0) return this.decideLogin(readings, connect, onLoggedIn);
    this.isLoginDelayed = true;
    this.transport.setReading(false);
    this.transport.after(delay ?? THROTTLED_CLOSE_DELAY_MS, () => {
      this.isLoginDelayed = false;
      if (this.hasEnded) return;
      // Not as a refused login, after which a failover client would give up.
      if (delay === null) return this.disconnect(TOO_MANY_FAILURES);
      this.decideLogin(readings, connect, onLoggedIn);
      this.decode();
      this.setReading(this.actorWantsInput);
      if (this.hasInputEnded) this.inputEnded();
    });
  }

  private decode(): void {
    if (!this.mayDecode) return;
    try {
      this.read();
    } catch (error) {
      if (!(error instanceof MalformedError)) throw error;
      this.disconnect(error.message);
    }
  }

  private decideLogin(readings: CredentialCandidates, connect: CommandOf<'connect'>, onLoggedIn?: () => void): void {
    const { peer } = this.transport;
    const login = this.host.accounts.authenticate(readings);
    if (login !== null) {
      const { principal } = login;
      this.login = login;
      this.hasLoggedIn = true;
      this.connection.submit({ ...connect, ...(principal && { principal }), peer });
      return onLoggedIn?.();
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
