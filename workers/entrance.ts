import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { invariant } from '../model/errors.js';
import type { Log } from '../model/log.js';
import type { AutoConnector, Connector, ProtocolConnector, SslContext } from '../model/settings.js';
import type { Accounts } from '../protocols/accounts.js';
import { protocolOpenedBy } from '../protocols/detection.js';
import { foreignProtocolOf } from '../protocols/openwire/codec/other-protocols.js';
import { Arrival } from './arrival.js';
import type { Ends } from './socket-transport.js';
import { TlsAcceptor } from './tls-acceptor.js';
import { WebSocketAcceptor } from './websocket-acceptor.js';

export interface EntranceHost {
  readonly log: Log;
  readonly accounts: Accounts;
  /** How many sockets each connector has, over all shards. */
  readonly connectionCounts: Int32Array;
  serve(stream: Duplex, connector: ProtocolConnector, ends: Ends): void;
}

/** One connector on one shard. It counts sockets, and takes each through TLS, WebSocket or detection to its protocol. */
export class Entrance {
  private tls: TlsAcceptor | null = null;
  private readonly webSockets: WebSocketAcceptor | null = null;

  /** `index` is the connector's place in the settings. */
  constructor(
    private readonly connector: Connector,
    private readonly index: number,
    sslContext: SslContext | null,
    private readonly host: EntranceHost,
  ) {
    this.useCertificates(sslContext);
    if (connector.protocol === 'stomp' && connector.webSocket !== null) {
      this.webSockets = new WebSocketAcceptor(connector, connector.webSocket, host.accounts, (arrival, stream) =>
        this.serve(arrival, stream, connector),
      );
    }
  }

  /** For new handshakes. Sessions from before cannot be resumed, so a client that is no longer trusted stays out. */
  useCertificates(sslContext: SslContext | null): void {
    const { tls } = this.connector;
    if (tls === null) return;
    invariant(sslContext, 'a TLS connector has an sslContext');
    this.tls = new TlsAcceptor(tls, sslContext, (arrival, socket) => this.findProtocol(arrival, socket));
  }

  accept(socket: Socket): void {
    const { connector, index, tls } = this;
    const { connectionCounts, log } = this.host;
    const arrival = new Arrival(socket, connector.name, log);
    if (Atomics.add(connectionCounts, index, 1) >= connector.maximumConnections) {
      // At once, or the sockets that are being refused would keep out one for which there is room.
      Atomics.sub(connectionCounts, index, 1);
      return arrival.refuse(`The connector has its maximumConnections of ${connector.maximumConnections}`);
    }
    socket.once('close', () => Atomics.sub(connectionCounts, index, 1));
    socket.setNoDelay(true);
    if (connector.keepAlive) socket.setKeepAlive(true);
    arrival.allow(connector.connectAttemptTimeout);
    if (tls) tls.accept(arrival);
    else this.findProtocol(arrival, socket);
  }

  private findProtocol(arrival: Arrival, socket: Socket): void {
    const { connector, webSockets } = this;
    if (connector.protocol === 'auto') this.detect(arrival, socket, connector);
    else if (webSockets) webSockets.accept(arrival, socket);
    else this.serve(arrival, socket, connector);
  }

  private detect(arrival: Arrival, socket: Socket, { choices }: AutoConnector): void {
    socket.once('data', (opening: Buffer) => {
      const protocol = protocolOpenedBy(opening.readUInt8(0));
      const choice = choices.find((candidate) => candidate.protocol === protocol);
      if (choice === undefined) {
        const spoken = protocol ?? foreignProtocolOf(opening) ?? 'an unknown protocol';
        const served = choices.map((candidate) => candidate.protocol).join(' and ');
        return arrival.refuse(`The peer seems to speak ${spoken}, and this connector serves ${served}`);
      }
      socket.pause().unshift(opening);
      this.serve(arrival, socket, choice);
    });
    socket.resume();
  }

  private serve(arrival: Arrival, stream: Duplex, connector: ProtocolConnector): void {
    arrival.finish();
    this.host.serve(stream, connector, arrival.ends);
  }
}
