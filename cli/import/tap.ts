import { planOf } from '../../client/consuming/plan.js';
import { defer, ignore, within, type Deferred } from '../../client/waiting.js';
import type { Participant, Recipient } from '../../client/wire/channel.js';
import { NOTHING_SEEN, removeInfo } from '../../client/wire/commands.js';
import type {
  ConsumerControl,
  ConsumerId,
  MessageDispatch,
  OpenWireDestination,
  OpenWireMessage,
} from '../../protocols/openwire/codec/commands.js';
import type { Peer } from './peer.js';

/** A consumer or a browser that keeps messages as they came off the wire, and acknowledges nothing by itself. */
export class Tap implements Recipient, Participant {
  readonly messages: OpenWireMessage[] = [];
  /** A browser has been shown all that there is, or the broker has closed the consumer. */
  hasEnded = false;
  private change: Deferred<void> = defer();

  private constructor(
    private readonly peer: Peer,
    readonly id: ConsumerId,
  ) {}

  static async open(
    peer: Peer,
    role: 'consumer' | 'browser',
    destination: OpenWireDestination,
    prefetchSize: number,
  ): Promise<Tap> {
    const { channel } = peer;
    // The name is the broker's own, and is not to be parsed as a user's would be.
    const { info } = planOf(channel, role, 'unnamed', { prefetchSize, dispatchAsync: false, exclusive: false });
    const tap = new Tap(peer, info.consumerId);
    channel.recipients.set(tap.id.value, tap);
    channel.participants.add(tap);
    await peer.ask({ ...info, destination });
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
  async fill(count: number, quiet: number): Promise<void> {
    const { channel } = this.peer;
    for (let held = -1; held < this.messages.length && this.messages.length < count && !this.hasEnded;) {
      if (channel.failure) break;
      held = this.messages.length;
      this.change = defer();
      await within(channel.clock, { timeout: quiet }, '', this.change.promise).catch(ignore);
    }
    if (channel.failure) throw channel.failure;
  }

  /** What it holds goes back, without counting as delivered. */
  async close(): Promise<void> {
    const { channel } = this.peer;
    channel.recipients.delete(this.id.value);
    channel.participants.delete(this);
    this.hasEnded = true;
    this.change.resolve();
    await this.peer.ask(removeInfo(this.id, NOTHING_SEEN));
  }
}
