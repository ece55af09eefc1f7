import type { Duplex } from 'node:stream';
import type { Clock } from '../model/support/clock.js';
import type { ProtocolConnector } from '../model/settings/settings.js';
import type { StageView } from '../model/admin/thread-views.js';
import { OpenWireHandler } from '../protocols/openwire/openwire-handler.js';
import type { ProtocolHandler } from '../protocols/protocol-handler.js';
import { StompHandler } from '../protocols/stomp/stomp-handler.js';
import type { ProtocolHost } from '../protocols/transport.js';
import { unlimitedFrames, type FrameMemory } from './frame-memory.js';
import { InputThrottle } from './input-throttle.js';
import { SocketTransport, type SocketAddresses, type TransportHost } from './socket-transport.js';
import { StageMeter } from '../model/support/stage-meter.js';
import { WebSocketStream } from './websocket/websocket-stream.js';
import { WebSocketTransport } from './websocket/websocket-transport.js';

/** Output buffers are let go this often, so that a quiet connection keeps none. */
const RELEASE_INTERVAL_MS = 2000;

/** One shard's client sockets: the decoding stage on the way in, and the writing stage on the way out. */
export class ClientSockets implements TransportHost {
  private readonly sessions = new Map<ProtocolHandler, Duplex>();
  private unflushed: SocketTransport[] = [];
  private readonly recentlyWritten = new Set<SocketTransport>();
  private readonly decoding = new StageMeter('decode');
  private readonly writing = new StageMeter('write');
  private isClosing = false;
  readonly throttle: InputThrottle;

  constructor(
    private readonly host: ProtocolHost,
    private readonly wake: () => void,
    readonly clock: Clock,
    /** Called after each piece of input has been decoded. */
    private readonly decoded: (bytes: number) => void = () => {},
    readonly frames: FrameMemory = unlimitedFrames(),
  ) {
    this.throttle = new InputThrottle(frames, clock);
  }

  get count(): number {
    return this.sessions.size;
  }

  get hasOutput(): boolean {
    return this.unflushed.length > 0;
  }

  /** Takes any stream of bytes as a client. */
  serve(stream: Duplex, connector: ProtocolConnector, ends: SocketAddresses): void {
    if (this.isClosing) return void stream.destroy();
    const transport =
      stream instanceof WebSocketStream
        ? new WebSocketTransport(stream, ends, connector, this)
        : new SocketTransport(stream, ends, connector, this);
    const session =
      connector.protocol === 'openwire'
        ? new OpenWireHandler(transport, this.host, connector)
        : new StompHandler(transport, this.host, connector);
    this.sessions.set(session, stream);
    const receive = (chunk: Buffer): void => {
      const started = performance.now();
      session.receive(chunk);
      this.decoding.record(chunk.length, performance.now() - started);
      this.decoded(chunk.length);
    };
    transport.serve(session, receive, () => this.sessions.delete(session));
  }

  flushLater(transport: SocketTransport): void {
    this.unflushed.push(transport);
    this.wake();
  }

  flush(): void {
    const transports = this.unflushed;
    if (transports.length === 0) return;
    this.unflushed = [];
    if (this.recentlyWritten.size === 0) this.clock.after(RELEASE_INTERVAL_MS, () => this.releaseBuffers());
    const started = performance.now();
    for (const transport of transports) {
      transport.flush();
      this.recentlyWritten.add(transport);
    }
    this.writing.record(transports.length, performance.now() - started);
  }

  /** After the users have changed. */
  recheckLogins(): void {
    for (const session of this.sessions.keys()) session.revalidateLogin();
  }

  /** Resolves when all that the clients had sent is finished and answered. */
  async closeAll(): Promise<void> {
    this.isClosing = true;
    await Promise.all(
      [...this.sessions.keys()].map((session) => new Promise<void>((resolve) => session.end(null, resolve))),
    );
  }

  /** What waits is what has been read from clients that are held back, and what their sockets have yet to take. */
  stages(): StageView[] {
    const streams = [...this.sessions.values()];
    return [
      this.decoding.report(streams.reduce((sum, stream) => sum + stream.readableLength, 0)),
      this.writing.report(streams.reduce((sum, stream) => sum + stream.writableLength, 0)),
    ];
  }

  private releaseBuffers(): void {
    for (const transport of this.recentlyWritten) transport.output.release();
    this.recentlyWritten.clear();
  }
}
