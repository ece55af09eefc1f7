import { consumerConfigOf } from '../../client/consuming/consumer-config.js';
import { defer, ignore, withTimeout, type Deferred } from '../../client/promises.js';
import type { ConnectionListener, DispatchListener } from '../../client/wire/broker-connection.js';
import { NOTHING_DELIVERED, removeInfo } from '../../client/wire/commands.js';
import type {
  ConsumerControl,
  ConsumerId,
  MessageDispatch,
  OpenWireDestination,
  OpenWireMessage,
} from '../../protocols/openwire/codec/commands.js';
import type { ImportConnection } from './import-connection.js';

/** A consumer or a browser that keeps messages as they came off the wire, and acknowledges nothing by itself. */
export class RawConsumer implements DispatchListener, ConnectionListener {
  readonly messages: OpenWireMessage[] = [];
  /** A browser has been shown all that there is, or the broker has closed the consumer. */
  hasEnded = false;
  private change: Deferred<void> = defer();

  private constructor(
    private readonly peer: ImportConnection,
    readonly id: ConsumerId,
  ) {}

  static async open(
    peer: ImportConnection,
    role: 'consumer' | 'browser',
    destination: OpenWireDestination,
    prefetchSize: number,
  ): Promise<RawConsumer> {
    const { channel } = peer;
    // The name is the broker's own, and is not to be parsed as a user's would be.
    const { info } = consumerConfigOf(channel, role, 'unnamed', {
      prefetchSize,
      dispatchAsync: false,
      exclusive: false,
    });
    const tap = new RawConsumer(peer, info.consumerId);
    channel.dispatchListeners.set(tap.id.value, tap);
    channel.listeners.add(tap);
    await peer.request({ ...info, destination });
    return tap;
  }

  receive(command: MessageDispatch | ConsumerControl): void {
    if (command.kind === 'ConsumerControl') this.hasEnded ||= command.close;
    else if (command.message === null) this.hasEnded = true;
    else this.messages.push(command.message);
    this.change.resolve();
  }

  ended(): void {
    this.change.resolve();
  }

  /** Waits until it holds `count` messages, or none has come for `quiet` milliseconds. */
  async waitForMessages(count: number, quiet: number): Promise<void> {
    const { channel } = this.peer;
    for (let held = -1; held < this.messages.length && this.messages.length < count && !this.hasEnded;) {
      if (channel.failure) break;
      held = this.messages.length;
      this.change = defer();
      await withTimeout(channel.clock, { timeout: quiet }, '', this.change.promise).catch(ignore);
    }
    if (channel.failure) throw channel.failure;
  }

  /** What it holds goes back, without counting as delivered. */
  async close(): Promise<void> {
    const { channel } = this.peer;
    channel.dispatchListeners.delete(this.id.value);
    channel.listeners.delete(this);
    this.hasEnded = true;
    this.change.resolve();
    await this.peer.request(removeInfo(this.id, NOTHING_DELIVERED));
  }
}
