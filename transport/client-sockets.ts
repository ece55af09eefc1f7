import type { Duplex } from 'node:stream';
import type { StageView } from '../model/admin/thread-views.js';
import type { ProtocolConnector } from '../model/settings/settings.js';
import type { Clock } from '../model/support/clock.js';
import { StageMeter } from '../model/support/stage-meter.js';
import { OpenWireHandler } from '../protocols/openwire/openwire-handler.js';
import type { ProtocolHandler } from '../protocols/protocol-handler.js';
import { StompHandler } from '../protocols/stomp/stomp-handler.js';
import type { ProtocolHost } from '../protocols/transport.js';
import { unlimitedFrames, type FrameMemory } from './frame-memory.js';
import { InputThrottle } from './input-throttle.js';
import { SocketTransport, type SocketAddresses, type TransportHost } from './socket-transport.js';
import { WebSocketStream } from './websocket/websocket-stream.js';
import { WebSocketTransport } from './websocket/websocket-transport.js';

/** Output buffers are released at this interval, so that an idle connection holds none. */
const RELEASE_INTERVAL_MS = 2000;

/** One shard's client sockets: the decoding stage on the way in, and the writing stage on the way out. */
export class ClientSockets implements TransportHost {
  private readonly handlers = new Map<ProtocolHandler, Duplex>();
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
    private readonly onDecoded: (bytes: number) => void = () => {},
    readonly frames: FrameMemory = unlimitedFrames(),
  ) {
    this.throttle = new InputThrottle(frames, clock);
  }

  get count(): number {
    return this.handlers.size;
  }

  get hasOutput(): boolean {
    return this.unflushed.length > 0;
  }

  /** Serves a client on any byte stream. */
  serve(stream: Duplex, connector: ProtocolConnector, addresses: SocketAddresses): void {
    if (this.isClosing) return void stream.destroy();
    const transport =
      stream instanceof WebSocketStream
        ? new WebSocketTransport(stream, addresses, connector, this)
        : new SocketTransport(stream, addresses, connector, this);
    const handler =
      connector.protocol === 'openwire'
        ? new OpenWireHandler(transport, this.host, connector)
        : new StompHandler(transport, this.host, connector);
    this.handlers.set(handler, stream);
    const receive = (chunk: Buffer): void => {
      const started = performance.now();
      handler.receive(chunk);
      this.decoding.record(chunk.length, performance.now() - started);
      this.onDecoded(chunk.length);
    };
    transport.serve(handler, receive, () => this.handlers.delete(handler));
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

  /** Call after the configured users have changed. */
  recheckLogins(): void {
    for (const handler of this.handlers.keys()) handler.revalidateLogin();
  }

  /** Resolves when every command received from the clients has been completed and answered. */
  async closeAll(): Promise<void> {
    this.isClosing = true;
    await Promise.all(
      [...this.handlers.keys()].map((handler) => new Promise<void>((resolve) => handler.end(null, resolve))),
    );
  }

  /** The decode depth is the input buffered for paused clients. The write depth is the output buffered in sockets. */
  stages(): StageView[] {
    const streams = [...this.handlers.values()];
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
