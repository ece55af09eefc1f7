import { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type { Clock, Timer } from '../actors/system/context.js';
import { ByteWriter } from '../model/byte-writer.js';
import { formatAddress } from '../model/host-and-port.js';
import type { Endpoint } from '../model/settings.js';
import type { Session } from '../protocols/session.js';
import type { Liveness, Transport } from '../protocols/transport.js';
import { LivenessMonitor } from './liveness-monitor.js';

/** A client with this much unread output is congested, and is sent no more until it has taken all of it. */
const CONGESTION_BYTES = 1024 * 1024;
/** A socket that is closed with input unread loses its last output, so the client gets this long to hang up first. */
const LINGER_MS = 5000;

export interface TransportHost {
  readonly clock: Clock;
  /** Asks for `flush` to be called in this turn or the next. */
  flushLater(transport: SocketTransport): void;
}

/** The two ends of a client's stream: `host:port` for a socket, and any short label otherwise. */
export interface Ends {
  readonly peer: string;
  readonly local: string;
}

/** Gathers one client's output for a turn, and tells its session when the system has taken it all. */
export class SocketTransport implements Transport {
  readonly peer: string;
  readonly local: string;
  readonly output = new ByteWriter();
  protected readonly liveness: LivenessMonitor;
  private writeDeadline: Timer | null = null;
  private timer: Timer | null = null;
  private session: Session | null = null;
  private isFlushDue = false;
  private owesDrain = false;
  private isClosed = false;

  constructor(
    private readonly socket: Duplex,
    ends: Ends,
    private readonly connector: Endpoint,
    private readonly host: TransportHost,
  ) {
    this.peer = ends.peer;
    this.local = ends.local;
    this.liveness = new LivenessMonitor(host.clock);
  }

  get congested(): boolean {
    return this.isClosed || this.output.length + this.socket.writableLength >= CONGESTION_BYTES;
  }

  /** `onEnded` is called when the socket has closed and the broker has finished with all that the client sent. */
  serve(session: Session, receive: (chunk: Buffer) => void, onEnded: () => void): void {
    const { socket, liveness } = this;
    this.session = session;
    socket.allowHalfOpen = true;
    socket.on('data', (chunk: Buffer) => {
      liveness.hasRead = true;
      receive(chunk);
    });
    socket.on('end', () => session.inputEnded());
    // A TLS socket stays open after a damaged record.
    socket.on('error', () => socket.destroy());
    socket.on('close', () => {
      this.isClosed = true;
      liveness.stop();
      this.writeDeadline?.cancel();
      this.timer?.cancel();
      session.end(null, onEnded);
    });
    socket.resume();
  }

  flushSoon(): void {
    this.liveness.hasWritten = true;
    this.requestFlush();
  }

  flushNow(): void {
    this.write();
    // The actors are running, so they hear of the drain later.
    this.flushSoon();
  }

  flush(): void {
    this.isFlushDue = false;
    this.write();
    if (!this.owesDrain || !this.socket.writable) return;
    if (this.socket.writableLength > 0) return this.watchWrite();
    this.owesDrain = false;
    // Other streams may keep what they were given.
    if (this.socket instanceof Socket) this.output.reclaim();
    this.session?.outputDrained();
  }

  setReading(reading: boolean): void {
    if (this.isClosed) return;
    this.liveness.isListening = reading;
    this.liveness.hasRead = true;
    if (reading) this.socket.resume();
    else this.socket.pause();
  }

  setNoDelay(noDelay: boolean): void {
    if (this.socket instanceof Socket) this.socket.setNoDelay(noDelay);
  }

  after(milliseconds: number, action: () => void): void {
    this.timer?.cancel();
    if (!this.isClosed) this.timer = this.host.clock.after(milliseconds, action);
  }

  setDeadline(milliseconds: number, onTimeout: () => void): void {
    if (!this.isClosed) this.liveness.setDeadline(milliseconds, onTimeout);
  }

  watch(liveness: Liveness): void {
    if (this.isClosed) return;
    this.liveness.watch({
      ...liveness,
      readPeriod: this.connector.useInactivityMonitor ? liveness.readPeriod : 0,
      // Heart-beats would only pile up behind what the client has not read.
      beat: () => {
        if (this.socket.writableLength === 0) liveness.beat();
      },
    });
  }

  close(): void {
    if (this.isClosed) return;
    this.write();
    this.isClosed = true;
    this.socket.end();
    this.socket.resume();
    this.liveness.setDeadline(LINGER_MS, () => this.socket.destroy());
  }

  protected write(): void {
    const { output, socket } = this;
    if (output.length === 0) return;
    const bytes = output.take();
    if (this.isClosed || !socket.writable) return;
    this.owesDrain = true;
    socket.write(bytes, this.afterWrite);
  }

  private requestFlush(): void {
    if (this.isFlushDue) return;
    this.isFlushDue = true;
    this.host.flushLater(this);
  }

  private watchWrite(): void {
    const { soWriteTimeout } = this.connector;
    if (soWriteTimeout === 0) return;
    this.writeDeadline ??= this.host.clock.after(soWriteTimeout, () => {
      this.session?.disconnect(`A write has not been taken in the soWriteTimeout of ${soWriteTimeout} ms`);
      this.socket.destroy();
    });
  }

  /** Most writes are taken at once, and `flush` sees that by itself. This is for those that had to wait. */
  private readonly afterWrite = (error?: Error | null): void => {
    this.writeDeadline?.cancel();
    this.writeDeadline = null;
    if (error || !this.owesDrain) return;
    if (this.socket.writableLength === 0) this.requestFlush();
    else this.watchWrite();
  };
}

export function endsOf(socket: Socket): Ends {
  return {
    peer: formatAddress(socket.remoteAddress, socket.remotePort),
    local: formatAddress(socket.localAddress, socket.localPort),
  };
}
