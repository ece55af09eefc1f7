import { EventEmitter, once } from 'node:events';
import { connect, type Socket } from 'node:net';

const TIMEOUT_MS = 20_000;

/** A socket to a local broker, with the received frames that the test has not taken yet. */
export abstract class SocketClient<Frame> {
  readonly socket: Socket;
  readonly frames: Frame[] = [];
  /** Resolves when the socket has closed, for any reason. */
  readonly closed: Promise<void>;
  private readonly changes = new EventEmitter().setMaxListeners(0);

  constructor(port: number | Socket) {
    this.socket = typeof port === 'number' ? connect({ host: '127.0.0.1', port, noDelay: true }) : port;
    this.socket.on('data', (chunk: Buffer) => {
      this.decode(chunk);
      this.changes.emit('change');
    });
    // A reset is one of the ways in which a broker hangs up.
    this.socket.on('error', () => {});
    this.closed = new Promise((resolve) => this.socket.on('close', () => resolve()));
    this.socket.on('close', () => this.changes.emit('change'));
  }

  /** Adds each complete frame to `frames`. */
  protected abstract decode(chunk: Buffer): void;

  /** Rejects if the socket closes first. */
  async until(holds: () => boolean) {
    while (!holds()) {
      const left = () => JSON.stringify(this.frames.slice(0, 3), (_, value) => summaryOf(value));
      if (this.socket.closed) throw new Error(`The connection closed, leaving ${left()}`);
      await once(this.changes, 'change', { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => {
        throw new Error(`Nothing came in ${TIMEOUT_MS} ms, after ${left()}`);
      });
    }
  }

  /** Removes and returns the first matching frame, waiting for one if necessary. */
  async take(isWanted: (frame: Frame) => boolean) {
    await this.until(() => this.frames.some(isWanted));
    return this.frames.splice(this.frames.findIndex(isWanted), 1)[0] as Frame;
  }

  /** Closes the socket without the protocol's disconnect. */
  destroy() {
    this.socket.destroy();
    return this.closed;
  }
}

function summaryOf(value: unknown) {
  if (typeof value === 'bigint') return String(value);
  if (value instanceof Map) return Object.fromEntries(value);
  return Array.isArray(value) && value.length > 16 ? `${value.length} items` : value;
}
