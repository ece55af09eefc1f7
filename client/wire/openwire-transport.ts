import { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { ByteWriter } from '../../model/codec/byte-writer.js';
import { VERSION } from '../../model/version.js';
import type { Command, OpenWireMessage, WireFormatInfo } from '../../protocols/openwire/codec/commands.js';
import { FrameDecoder } from '../../protocols/openwire/codec/frame-decoder.js';
import { FrameEncoder } from '../../protocols/openwire/codec/frame-encoder.js';
import { negotiate, providerOf, wireFormatInfoOf } from '../../protocols/openwire/codec/negotiation.js';
import type { WireSettings } from '../../protocols/openwire/codec/wire-settings.js';
import type { Clock, Timer } from '../clock.js';
import { MessageError } from '../errors.js';
import type { BrokerAddress } from '../options/url.js';
import { defer, ignore, type Deferred } from '../promises.js';
import { KEEP_ALIVE, SHUTDOWN, type Request } from './commands.js';

/** Commands are gathered into one write until the tick ends, or until there is this much. */
const BATCH_BYTES = 64 * 1024;
/** A sender that never has to wait lets the event loop have a turn after this much. */
const BURST_BYTES = 256 * 1024;
/** Silence is counted in ticks, so that a spell of a blocked event loop counts as one and not as a dead broker. */
const TICKS_PER_PERIOD = 3;
/** More than the headers of a message can take: six strings of the greatest length, and its ids. */
const MAX_HEADER_BYTES = 256 * 1024;
/** What the cache can add to a message that is measured without it. */
const MAX_CACHE_BYTES = 32;

/** One OpenWire stream: its handshake, its batched writes and its inactivity check. */
export class OpenWireTransport {
  /** Resolves when the handshake is done. */
  readonly opened: Deferred<void> = defer();
  /** Resolves when the stream holds no handle any more. */
  readonly released: Promise<void>;
  /** Why it ended, once it has. */
  failure: Error | null = null;
  /** The broker's product, as it has named itself in the handshake. */
  provider: string | null = null;
  onCommand: (command: Request) => void = ignore;
  onEnd: (failure: Error) => void = ignore;

  private settings: WireSettings;
  private readonly decoder: FrameDecoder;
  private readonly encoder = new FrameEncoder();
  private readonly output = new ByteWriter();
  private isFlushDue = false;
  private burstBytes = 0;
  private room: Deferred<void> | null = null;
  private hasWritten = false;
  private silentTicks = 0;
  private ticker: Timer | null = null;

  constructor(
    private readonly stream: Duplex,
    readonly address: BrokerAddress,
    private readonly clock: Clock,
  ) {
    this.settings = address.offer;
    this.decoder = new FrameDecoder(address.offer.maxFrameSize);
    const hungUp = (): void => this.end(new Error('the broker closed the connection'));
    this.released = new Promise((resolve) => stream.once('close', () => resolve(hungUp())));
    stream.on('end', hungUp);
    stream.on('error', (error) => this.end(error));
    stream.on('data', (chunk: Buffer) => this.read(chunk));
    stream.on('drain', () => setImmediate(this.offerRoom));
    this.write(wireFormatInfoOf(address.offer, { name: 'Millrace', version: VERSION }));
  }

  write(command: Command): void {
    if (this.failure !== null) return;
    this.encoder.encode(command, this.output);
    if (this.output.length >= BATCH_BYTES) return this.flush();
    if (this.isFlushDue) return;
    this.isFlushDue = true;
    process.nextTick(this.flushAtEndOfTick);
  }

  /** The broker would hang up on a frame over its limit, and a failover client would send it again for ever. */
  checkSize(message: OpenWireMessage): void {
    const limit = this.settings.maxFrameSize;
    let size = (message.content?.length ?? 0) + (message.properties?.length ?? 0);
    if (size + MAX_HEADER_BYTES <= limit) return;
    if (size <= limit) size = measure(message, this.settings) + MAX_CACHE_BYTES;
    if (size <= limit) return;
    throw new MessageError('message-too-large', `A message of ${size} bytes is over the maxFrameSize of ${limit}`);
  }

  flush(): void {
    if (this.output.length === 0 || this.failure !== null) return;
    this.hasWritten = true;
    this.burstBytes += this.output.length;
    const isLarge = this.output.length > 2 * BATCH_BYTES;
    const bytes = this.output.take();
    if (isLarge) this.output.release();
    this.stream.write(bytes);
    // Other streams may keep what they were given.
    if (this.stream instanceof Socket && this.stream.writableLength === 0) this.output.reclaim();
  }

  /** Null if a sender may go straight on. Otherwise it resolves when there is room, or when the link has ended. */
  whenWritable(): Promise<void> | null {
    if (this.room === null && this.burstBytes >= BURST_BYTES && this.failure === null) {
      this.room = defer();
      setImmediate(this.offerRoom);
    }
    return this.room?.promise ?? null;
  }

  /** Says goodbye, for a broker that has answered all that matters. */
  shutDown(): void {
    this.write(SHUTDOWN);
    this.flush();
    this.end(new Error('the client closed the connection'));
  }

  end(failure: Error): void {
    if (this.failure !== null) return;
    this.failure = failure;
    this.ticker?.cancel();
    this.stream.destroy();
    this.opened.reject(failure);
    this.onEnd(failure);
    this.offerRoom();
  }

  private readonly flushAtEndOfTick = (): void => {
    this.isFlushDue = false;
    this.flush();
  };

  private readonly offerRoom = (): void => {
    if (this.stream.writableNeedDrain && this.failure === null) return;
    this.burstBytes = 0;
    this.room?.resolve();
    this.room = null;
  };

  private read(chunk: Buffer): void {
    this.silentTicks = 0;
    this.decoder.push(chunk);
    try {
      while (this.failure === null) {
        const command = this.decoder.next();
        if (command === undefined) return;
        if (command === null) continue;
        if (command.kind === 'WireFormatInfo') this.agree(command);
        else if (command.kind !== 'KeepAliveInfo') this.onCommand(command);
        else if (command.responseRequired) this.write(KEEP_ALIVE);
      }
    } catch (error) {
      this.end(error as Error);
    }
  }

  private agree(theirs: WireFormatInfo): void {
    this.settings = negotiate(this.address.offer, theirs);
    this.provider = providerOf(theirs);
    this.decoder.configure(this.settings);
    this.encoder.configure(this.settings);
    if (this.settings.maxInactivityDuration > 0) this.tickLater();
    this.opened.resolve();
  }

  private tickLater(): void {
    const period = this.settings.maxInactivityDuration;
    const quietUntil = this.clock.now() + this.settings.maxInactivityInitialDelay;
    const tick = (): void => {
      // The broker sends no keep-alives during the initial delay.
      if (this.clock.now() >= quietUntil && ++this.silentTicks > TICKS_PER_PERIOD + 1) {
        return this.end(new Error(`the broker has been silent for over ${period} ms`));
      }
      if (!this.hasWritten) this.write(KEEP_ALIVE);
      this.flush();
      this.hasWritten = false;
      this.ticker = this.clock.after(period / TICKS_PER_PERIOD, tick);
    };
    this.ticker = this.clock.after(period / TICKS_PER_PERIOD, tick);
  }
}

function measure(message: OpenWireMessage, settings: WireSettings): number {
  const encoder = new FrameEncoder();
  const frame = new ByteWriter();
  encoder.configure({ ...settings, cache: false });
  encoder.encode(message, frame);
  return frame.length;
}
