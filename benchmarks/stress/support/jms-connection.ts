import { randomUUID } from 'node:crypto';
import type { ConsumerId, OpenWireDestination } from '../../../protocols/openwire/codec/commands.js';
import { make } from '../../../tests/protocols/openwire-codec-support.js';
import { OpenWireClient, topic } from '../../../tests/support/openwire-client.js';

const TEMPORARY_ADVISORIES = topic('ActiveMQ.Advisory.TempQueue,ActiveMQ.Advisory.TempTopic');
const DEFAULT_PREFETCH = 1000;

/** Sends the same commands as the Java client, and counts received messages instead of keeping them. */
export class JmsConnection extends OpenWireClient {
  received = 0;

  /** Subscribes to advisories for temporary destinations, as every Java connection does. */
  static async open(port: number, clientId: string): Promise<JmsConnection> {
    const connection = new JmsConnection(port, { wire: { maxInactivityDuration: 0 } });
    await connection.next('BrokerInfo');
    await connection.logIn({ clientId });
    await connection.subscribe(TEMPORARY_ADVISORIES);
    return connection;
  }

  /** Opens a consumer that never acknowledges, yet has to receive `messages` messages. */
  listen(destination: OpenWireDestination, messages: number): Promise<ConsumerId> {
    return this.subscribe(destination, { prefetchSize: Math.max(messages, DEFAULT_PREFETCH) });
  }

  async createTemporaryQueue(): Promise<OpenWireDestination> {
    const destination = { kind: 'TempQueue', name: `${this.connectionId}:${randomUUID()}` } as const;
    const connectionId = { kind: 'ConnectionId', value: this.connectionId } as const;
    await this.request(make('DestinationInfo', { connectionId, destination, operationType: 0 }));
    return destination;
  }

  protected override decode(chunk: Buffer): void {
    super.decode(chunk);
    const others = this.frames.filter(({ kind }) => kind !== 'MessageDispatch');
    this.received += this.frames.length - others.length;
    this.frames.splice(0, this.frames.length, ...others);
  }
}
