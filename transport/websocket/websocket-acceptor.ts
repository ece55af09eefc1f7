import { createServer, STATUS_CODES, type IncomingMessage, type Server } from 'node:http';
import { createRequire } from 'node:module';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type * as Ws from 'ws';
import { invariant, quote } from '../../model/errors.js';
import type { StompConnector, WebSocketOptions } from '../../model/settings/settings.js';
import type { Authenticator } from '../../protocols/authenticator.js';
import { MAX_ANONYMOUS_FRAME_BYTES } from '../../protocols/protocol-handler.js';
import type { PendingConnection } from '../pending-connection.js';
import { answerPings } from './answer-pings.js';
import { isOriginAllowed } from './origins.js';
import { WebSocketStream } from './websocket-stream.js';

/** In order of preference. The version of STOMP is settled by the CONNECT frame, whichever of these is chosen. */
const SUBPROTOCOLS = ['v12.stomp', 'v11.stomp', 'v10.stomp', 'stomp'];
const NOT_AN_UPGRADE = 'This port serves STOMP over WebSocket, and the request asks for no upgrade';

/** Makes the WebSocket handshakes of one connector, on any path. */
export class WebSocketAcceptor {
  /** The server never listens; `accept` passes sockets to it. */
  private readonly http: Server = createServer();
  private readonly webSockets: Ws.WebSocketServer;
  private readonly pendingBySocket = new WeakMap<Duplex, PendingConnection>();

  constructor(
    private readonly connector: StompConnector,
    private readonly options: WebSocketOptions,
    private readonly accounts: Authenticator,
    private readonly next: (pending: PendingConnection, stream: WebSocketStream) => void,
  ) {
    // Loaded only if a connector needs it, because loading would take a good part of every shard's start-up time.
    const { WebSocketServer } = createRequire(import.meta.url)('ws') as typeof Ws;
    this.webSockets = new WebSocketServer({
      noServer: true,
      clientTracking: false,
      autoPong: false,
      // The margin lets a slightly oversized frame get STOMP's clearer error.
      maxPayload: connector.maxFrameSize + MAX_ANONYMOUS_FRAME_BYTES,
      handleProtocols: (offered) => SUBPROTOCOLS.find((known) => offered.has(known)) ?? false,
    });
    this.webSockets.on('wsClientError', (error, socket) => this.reject(socket, 400, error.message));
    this.http.on('upgrade', (request, socket, head) => this.upgrade(request, socket, head));
    this.http.on('request', (_, response) => {
      response.writeHead(426, { Connection: 'close', Upgrade: 'websocket', 'Content-Type': 'text/plain' });
      response.end(`${NOT_AN_UPGRADE}\n`);
    });
    this.http.on('clientError', (error, socket) => {
      if (socket.writable) this.reject(socket, 400, `The peer does not open a WebSocket: ${error.message}`);
      else socket.destroy();
    });
  }

  accept(pending: PendingConnection, socket: Socket): void {
    this.pendingBySocket.set(socket, pending);
    this.http.emit('connection', socket);
    socket.resume();
  }

  private upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): void {
    const pending = this.pendingOf(socket);
    const { origin, host, 'sec-websocket-protocol': offered } = request.headers;
    const { localAddress } = pending.socket;
    if (localAddress === undefined) return void socket.destroy();
    const { host: connectorHost, tls } = this.connector;
    const needsPassword = !this.accounts.allowsAnonymous;
    const upgradeRequest = { origin, host, localAddress, connectorHost, isTls: tls !== null, needsPassword };
    if (!isOriginAllowed(this.options, upgradeRequest)) {
      const reason = `A page from ${quote(origin ?? '')} may not connect; the URI option allowedOrigins can let it`;
      return this.reject(socket, 403, reason);
    }
    if (offered !== undefined && !offered.split(',').some((name) => SUBPROTOCOLS.includes(name.trim()))) {
      const reason = `The client asks for ${quote(offered)}, and this port serves ${SUBPROTOCOLS.join(', ')}`;
      return this.reject(socket, 400, reason);
    }
    this.webSockets.handleUpgrade(request, socket, head, (webSocket) => {
      answerPings(webSocket);
      this.next(pending, new WebSocketStream(webSocket, socket, (reason) => pending.logRefusal(reason)));
    });
  }

  private reject(socket: Duplex, status: number, reason: string): void {
    this.pendingOf(socket).logRefusal(reason);
    const head = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\nContent-Type: text/plain\r\n`;
    socket.end(`${head}\r\n${reason}\n`, () => socket.destroy());
  }

  private pendingOf(socket: Duplex): PendingConnection {
    const pending = this.pendingBySocket.get(socket);
    invariant(pending, 'the HTTP server has only the sockets that were handed to it');
    return pending;
  }
}
