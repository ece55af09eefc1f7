import type { OpenWireDestination } from '../protocols/openwire/codec/commands.js';
import { BrokerError } from './errors.js';
import { invalidDestination, labelOf, parsedDestinationOf } from './options/destination.js';
import { ignore } from './promises.js';
import type { BrokerConnection, ConnectionListener } from './wire/broker-connection.js';
import { destinationInfo } from './wire/commands.js';

/** One connection's temporary destinations. After a failover they exist again, empty. */
export class TemporaryDestinations implements ConnectionListener {
  private readonly byLabel = new Map<string, OpenWireDestination>();

  constructor(private readonly connection: BrokerConnection) {
    connection.listeners.add(this);
  }

  async create(kind: 'queue' | 'topic'): Promise<string> {
    const { connection } = this;
    const name = `${connection.id.value}:${connection.nextSerial()}`;
    const destination = { kind: kind === 'queue' ? 'TempQueue' : 'TempTopic', name } as const;
    const label = labelOf(destination);
    this.byLabel.set(label, destination);
    try {
      await connection.request(destinationInfo(connection.id, 'add', destination), true);
    } catch (error) {
      this.byLabel.delete(label);
      throw error;
    }
    return label;
  }

  async delete(text: string): Promise<void> {
    const { label, wire } = parsedDestinationOf(text);
    if (!this.byLabel.delete(label)) throw invalidDestination('It is not a temporary destination of this connection');
    try {
      await this.connection.request(destinationInfo(this.connection.id, 'remove', wire));
    } catch (error) {
      // Any other failure is the loss of the link, which deletes the destination too.
      if (!(error instanceof BrokerError)) return;
      this.byLabel.set(label, wire);
      throw error;
    }
  }

  restore(): void {
    for (const wire of this.byLabel.values()) this.connection.oneway(destinationInfo(this.connection.id, 'add', wire));
  }

  /** Deletes the destinations explicitly, since a pooled connection stays open. */
  async close(): Promise<void> {
    this.connection.listeners.delete(this);
    await Promise.all([...this.byLabel.keys()].map((label) => this.delete(label).catch(ignore)));
  }
}
