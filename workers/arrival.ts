import type { Socket } from 'node:net';
import type { Timer } from '../actors/system/context.js';
import type { Log } from '../model/log.js';
import { realClock } from './real-clock.js';
import { endsOf, type Ends } from './socket-transport.js';

/** One accepted socket, on its way through the handshakes that come before its protocol. */
export class Arrival {
  readonly ends: Ends;
  private deadline: Timer | null = null;

  constructor(
    readonly socket: Socket,
    private readonly connectorName: string,
    private readonly log: Log,
  ) {
    this.ends = endsOf(socket);
    // Whatever broke, `close` follows.
    socket.on('error', () => {});
    socket.once('close', () => this.finish());
  }

  /** The time is for all the handshakes together, so sending them byte by byte gains a client nothing. */
  allow(milliseconds: number): void {
    this.deadline = realClock.after(milliseconds, () =>
      this.refuse(`The client has not finished its handshake in ${milliseconds} ms`),
    );
  }

  finish(): void {
    this.deadline?.cancel();
  }

  refuse(reason: string): void {
    this.report(reason);
    this.socket.destroy();
  }

  /** For a step that hangs up in a way of its own. */
  report(reason: string): void {
    this.log('warn', `Closing a connection: ${reason}`, { connector: this.connectorName, peer: this.ends.peer });
  }
}
