import type { Endpoint } from '../model/settings.js';
import { MAX_ANONYMOUS_FRAME_BYTES, type Session } from '../protocols/session.js';
import { SocketTransport, type Ends, type TransportHost } from './socket-transport.js';
import type { WebSocketStream } from './websocket-stream.js';

/** A message is gathered whole before STOMP sees any of it. The count is rough, so this is well above STOMP's limit. */
const MAX_ANONYMOUS_MESSAGE_BYTES = 4 * MAX_ANONYMOUS_FRAME_BYTES;

/** Gives each frame a message of its own, as browser clients expect. A turn's frames still make one system call. */
export class WebSocketTransport extends SocketTransport {
  constructor(
    private readonly stream: WebSocketStream,
    ends: Ends,
    connector: Endpoint,
    host: TransportHost,
  ) {
    super(stream, ends, connector, host);
  }

  override serve(session: Session, receive: (chunk: Buffer) => void, onEnded: () => void): void {
    this.stream.on('progress', (unfinishedBytes: number) => {
      // A client that is in the middle of a long message is not silent.
      this.liveness.hasRead = true;
      if (!session.hasLoggedIn && unfinishedBytes > MAX_ANONYMOUS_MESSAGE_BYTES) {
        this.stream.abort(`A message before the login is over the limit of ${MAX_ANONYMOUS_FRAME_BYTES} bytes`);
      }
    });
    super.serve(session, receive, onEnded);
  }

  override flushSoon(): void {
    if (this.stream.writableCorked === 0) this.stream.cork();
    this.write();
    super.flushSoon();
  }

  override flushNow(): void {
    this.flushSoon();
    this.stream.uncork();
  }

  override flush(): void {
    this.stream.uncork();
    super.flush();
  }
}
