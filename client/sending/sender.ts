import { MESSAGE_OVERHEAD_BYTES } from '../../model/message/message.js';
import { SequenceList } from '../../model/support/sequence-list.js';
import type { OpenWireMessage } from '../../protocols/openwire/codec/commands.js';
import type { Timer } from '../clock.js';
import { closedError, timeoutError, type MillraceError } from '../errors.js';
import { Fifo } from '../fifo.js';
import { defer, DONE, ignore, onAbortOrTimeout, withTimeout, type Deferred } from '../promises.js';
import type { BrokerConnection, ConnectionListener, PendingRequest } from '../wire/broker-connection.js';
import { ORDERING_BARRIER } from '../wire/commands.js';
import type { OpenWireTransport } from '../wire/openwire-transport.js';
import type { OutgoingMessage } from './outgoing-message.js';
import type { Producer, ProducerPool } from './producer-pool.js';

/** Bounds what a failover connection keeps for resending, where no window is set. */
const DEFAULT_WINDOW_BYTES = 8 * 1024 * 1024;
export const NOT_CONFIRMED = 'The broker did not confirm the message';

/** The unconfirmed sends to one destination, so that a full destination holds up no other. */
interface Lane {
  readonly label: string;
  readonly producer: Producer;
  /** Not written yet, for want of room in the window. */
  readonly waiting: Fifo<Send>;
  count: number;
  writtenBytes: number;
}

interface Caller {
  readonly resolve: (id: string) => void;
  readonly reject: (reason: unknown) => void;
  stopWatching: () => void;
  outageTimer: Timer | null;
}

/** A send that the broker will answer. */
interface Send extends PendingRequest {
  readonly serial: number;
  readonly id: string;
  readonly lane: Lane;
  readonly size: number;
  /** Infinity if the caller waits for the answer, and so holds itself back. */
  readonly window: number;
  state: 'waiting' | 'written' | 'over';
  /** Null once its promise has settled. */
  caller: Caller | null;
}

/** Waits for the sends up to a serial. */
interface Watermark {
  readonly serial: number;
  readonly passed: Deferred<void>;
  left: number;
}

/** One connection's sends outside transactions. */
export class Sender implements ConnectionListener {
  private readonly lanes = new Map<string, Lane>();
  private readonly open = new SequenceList<Send>();
  private readonly watermarks = new Set<Watermark>();
  private lastSerial = 0;
  /** Sends that ask for no answer: how many were written, and how many of those a fence has covered. */
  private plainWritten = 0;
  private plainCovered = 0;
  /** A failure of an asynchronous send since the last `takeFailure`. */
  private failure: MillraceError | null = null;
  private isFailureKnown = true;
  private isClosing = false;

  constructor(
    private readonly channel: BrokerConnection,
    private readonly producers: ProducerPool,
  ) {
    channel.listeners.add(this);
  }

  send(draft: OutgoingMessage): Promise<string> {
    const { settings, failover, link } = this.channel;
    const { persistent, target } = draft;
    const isAwaited =
      settings.alwaysSyncSend || draft.timeout > 0 || (persistent && !settings.useAsyncSend) || link === null;
    if (isAwaited) return this.track(draft, Infinity);
    const window = target.producer?.windowSize ?? settings.producerWindowSize;
    const isKept = failover !== null && (persistent || failover.trackMessages);
    // The refusal of a plain send does not say which it was, so that of a reply could not be overlooked.
    const needsAnswer = window > 0 || isKept || draft.isReply || this.lanes.has(target.label);
    return needsAnswer ? this.track(draft, window || DEFAULT_WINDOW_BYTES) : this.sendPlain(draft, link);
  }

  /** Resolves when the broker has dealt with all sends so far, and with whatever else has been written. */
  async confirm(): Promise<void> {
    await this.whenAnswered();
    const written = this.plainWritten;
    await this.channel.request(ORDERING_BARRIER, !this.isClosing);
    this.plainCovered = Math.max(this.plainCovered, written);
  }

  takeFailure(): MillraceError | null {
    const { failure } = this;
    this.failure = null;
    this.isFailureKnown = true;
    return failure;
  }

  /** Resolves to the failure of an asynchronous send that the application has had no other way to learn of. */
  async close(timeout: number): Promise<MillraceError | null> {
    const { channel } = this;
    this.isClosing = true;
    if (channel.link === null) this.turnCallersAway();
    const hasPlain = this.plainWritten > this.plainCovered;
    try {
      await withTimeout(channel.clock, { timeout }, NOT_CONFIRMED, hasPlain ? this.confirm() : this.whenAnswered());
    } catch (error) {
      if (hasPlain) this.lose(error as MillraceError);
    }
    this.turnCallersAway();
    for (const send of this.open.values())
      this.giveUp(send, timeoutError(NOT_CONFIRMED, channel.settings.closeTimeout));
    channel.listeners.delete(this);
    return this.isFailureKnown ? null : this.failure;
  }

  interrupted(failure: MillraceError): void {
    if (this.plainWritten > this.plainCovered) this.failure ??= failure;
    this.plainCovered = this.plainWritten;
    if (this.isClosing) this.turnCallersAway();
    for (const send of this.open.values()) this.watchOutage(send);
  }

  restore(): void {
    for (const { caller } of this.open.values()) caller?.outageTimer?.cancel();
  }

  /** The broker does not say which command it has refused. */
  refused(failure: MillraceError): void {
    if (this.plainWritten > this.plainCovered) this.record(failure);
  }

  ended(failure: MillraceError): void {
    this.plainCovered = this.plainWritten;
    for (const send of this.open.values().reverse()) this.giveUp(send, failure);
  }

  private sendPlain(draft: OutgoingMessage, link: OpenWireTransport): Promise<string> {
    const producer = this.producers.borrow();
    const message = draft.toCommand(producer, this.channel.clock.now(), 0);
    const id = producer.lastIdText;
    this.producers.release(producer);
    link.checkSize(message);
    link.write(message);
    this.plainWritten++;
    const room = link.whenWritable();
    if (room === null) return Promise.resolve(id);
    return withTimeout(this.channel.clock, draft.options, NOT_CONFIRMED, room).then(() => id);
  }

  private track(draft: OutgoingMessage, window: number): Promise<string> {
    const { channel } = this;
    // Read here, or the closures below would keep the draft until the answer.
    const { isReply, timeout } = draft;
    const { signal } = draft.options;
    const lane = this.laneFor(draft.target.label);
    const command = draft.toCommand(lane.producer, channel.clock.now(), channel.nextCommandId());
    return new Promise((resolve, reject) => {
      const caller: Caller = { resolve, reject, stopWatching: ignore, outageTimer: null };
      const send: Send = {
        command,
        isRepeatable: true,
        settle: (failure) => this.conclude(send, isReply && failure?.code === 'destination-missing' ? null : failure),
        serial: ++this.lastSerial,
        id: lane.producer.lastIdText,
        lane,
        size: sizeOf(command),
        window,
        state: 'waiting',
        caller,
      };
      if (signal !== undefined || timeout > 0) {
        const limits = { signal, timeout };
        caller.stopWatching = onAbortOrTimeout(channel.clock, limits, NOT_CONFIRMED, (reason) =>
          this.giveUp(send, reason),
        );
      }
      if (channel.link === null) this.watchOutage(send);
      this.open.push(send.serial, send);
      lane.count++;
      lane.waiting.push(send);
      this.advance(lane);
    });
  }

  private laneFor(label: string): Lane {
    let lane = this.lanes.get(label);
    if (lane === undefined) {
      lane = { label, producer: this.producers.borrow(), waiting: new Fifo(), count: 0, writtenBytes: 0 };
      this.lanes.set(label, lane);
    }
    return lane;
  }

  private advance(lane: Lane): void {
    for (let send = lane.waiting.first; send !== undefined; send = lane.waiting.first) {
      if (send.state === 'waiting' && lane.writtenBytes >= send.window) return;
      lane.waiting.shift();
      if (send.state !== 'waiting') continue;
      send.state = 'written';
      lane.writtenBytes += send.size;
      this.channel.submit(send);
      if (send.window !== Infinity) releaseCaller(send)?.resolve(send.id);
    }
  }

  /** The broker may store it all the same, if it has been written. */
  private giveUp(send: Send, reason: unknown): void {
    this.channel.abandon(send);
    if (send.caller === null) return this.conclude(send, reason as MillraceError);
    releaseCaller(send)?.reject(reason);
    this.conclude(send, null);
  }

  private conclude(send: Send, failure: MillraceError | null): void {
    const { lane } = send;
    if (send.state === 'over') return;
    if (send.state === 'written') lane.writtenBytes -= send.size;
    send.state = 'over';
    this.open.remove(send.serial);
    const caller = releaseCaller(send);
    if (failure === null) caller?.resolve(send.id);
    else if (caller !== null) caller.reject(failure);
    else this.lose(failure);

    if (this.watermarks.size > 0) this.pass(send);
    if (--lane.count > 0) return this.advance(lane);
    this.lanes.delete(lane.label);
    this.producers.release(lane.producer);
  }

  private whenAnswered(): Promise<void> {
    if (this.open.size === 0) return DONE;
    const watermark: Watermark = { serial: this.lastSerial, passed: defer(), left: this.open.size };
    this.watermarks.add(watermark);
    return watermark.passed.promise;
  }

  private pass({ serial }: Send): void {
    for (const watermark of this.watermarks) {
      if (serial > watermark.serial || --watermark.left > 0) continue;
      this.watermarks.delete(watermark);
      watermark.passed.resolve();
    }
  }

  /** The `timeout` of a failover URL: how long a caller waits for a broker to be found. */
  private watchOutage(send: Send): void {
    const timeout = this.channel.failover?.timeout ?? -1;
    if (timeout <= 0 || send.caller === null) return;
    const giveUp = (): void => this.giveUp(send, timeoutError('No broker was reached', timeout));
    send.caller.outageTimer = this.channel.clock.after(timeout, giveUp);
  }

  /** The latest first, or each would make room for the next to be written. */
  private turnCallersAway(): void {
    for (const send of this.open.values().reverse()) if (send.caller) this.giveUp(send, closedError('connection'));
  }

  private lose(failure: MillraceError): void {
    this.record(failure);
    // The channel has reported its own end.
    if (failure !== this.channel.failure) this.channel.reporter.error(failure);
  }

  private record(failure: MillraceError): void {
    if (this.isFailureKnown) this.failure = failure;
    this.isFailureKnown &&= this.channel.reporter.hasErrorListener;
  }
}

function releaseCaller(send: Send): Caller | null {
  const { caller } = send;
  send.caller = null;
  caller?.stopWatching();
  caller?.outageTimer?.cancel();
  return caller;
}

/** As the Java client and the broker count it. */
function sizeOf({ content, properties }: OpenWireMessage): number {
  return MESSAGE_OVERHEAD_BYTES + (content?.length ?? 0) + (properties?.length ?? 0);
}
