import type { Socket } from 'node:net';
import type { Clock, Timer } from '../model/support/clock.js';
import type { Log } from '../model/support/log.js';
import { socketAddressesOf, type SocketAddresses } from './socket-transport.js';

/** One accepted socket, on its way through the handshakes that come before its protocol. */
export class PendingConnection {
  readonly addresses: SocketAddresses;
  private deadline: Timer | null = null;

  constructor(
    readonly socket: Socket,
    private readonly connectorName: string,
    private readonly log: Log,
    private readonly clock: Clock,
  ) {
    this.addresses = socketAddressesOf(socket);
    // Whatever broke, `close` follows.
    socket.on('error', () => {});
    socket.once('close', () => this.cancelHandshakeTimer());
  }

  /** The time is for all the handshakes together, so sending them byte by byte gains a client nothing. */
  startHandshakeTimer(milliseconds: number): void {
    this.deadline = this.clock.after(milliseconds, () =>
      this.refuse(`The client has not finished its handshake in ${milliseconds} ms`),
    );
  }

  cancelHandshakeTimer(): void {
    this.deadline?.cancel();
  }

  refuse(reason: string): void {
    this.logRefusal(reason);
    this.socket.destroy();
  }

  /** For a step that hangs up in a way of its own. */
  logRefusal(reason: string): void {
    this.log('warn', `Closing a connection: ${reason}`, { connector: this.connectorName, peer: this.addresses.peer });
  }
}
