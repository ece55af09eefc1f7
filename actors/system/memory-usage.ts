import type { MemoryAccount, Message } from '../../model/message/message.js';
import { MIN_SHARED_BYTES } from '../../model/message/shared-bytes.js';
import type { Clock } from '../../model/support/clock.js';
import type { Address } from './address.js';

/** A message that outstays this many later ones, or this long, is compacted. Most are consumed well before. */
const LOOSE_MESSAGES = 8192;
const LOOSE_MS = 1000;

/** What the sockets hold. Some of their output is charged like messages; the rest holds no producer back. */
export interface FrameUsage {
  /** The whole broker's. */
  readonly unchargedBytes: number;
  /** This shard's clients have so much unread that each is to be sent less at a time. */
  readonly isOutputScarce: boolean;
  /** A block counts among the frames only while no held message is in it. */
  recount?(block: ArrayBufferLike): void;
}

/** What it costs a further backlog or cache to list a message that is in memory anyway. */
export const REFERENCE_BYTES = 128;
/** A message's own overhead covers the references of this many holders. */
export const COVERED_HOLDERS = 4;

/** Counts the messages that one shard holds, each once however many hold it, in all and for each destination. */
export class MemoryUsage {
  /** This shard's share, and that of the others as of this turn. */
  bytes = 0;
  bytesElsewhere = 0;
  frames: FrameUsage = { unchargedBytes: 0, isOutputScarce: false };
  /** For messages that are on their way to a destination, or belong to none. */
  readonly general: MemoryAccount = { bytes: 0, onChange: null };
  private readonly accounts = new Map<Address, MemoryAccount>();
  private readonly loose: (Message | null)[] = Array<Message | null>(LOOSE_MESSAGES).fill(null);
  private readonly sharedBlocks = new Map<Message, ArrayBufferLike>();
  private nextSlot = 0;
  private compactionIsDue = false;

  constructor(
    private readonly clock: Clock,
    /** Asks for the new figure to be shown to the other threads. */
    private readonly changed: () => void,
  ) {}

  /** The whole broker's. */
  get total(): number {
    return this.bytes + this.bytesElsewhere;
  }

  /** The same with all that is in frames, as operators see it. */
  get used(): number {
    return this.total + this.frames.unchargedBytes;
  }

  /** What this shard holds of one destination's messages. */
  accountOf(destination: Address): MemoryAccount {
    const account = this.accounts.get(destination) ?? { bytes: 0, onChange: null };
    this.accounts.set(destination, account);
    return account;
  }

  closeAccount(destination: Address): void {
    this.accounts.delete(destination);
  }

  hold(message: Message, account: MemoryAccount): void {
    if (message.holders++ > 0) return this.countReference(message.holders, REFERENCE_BYTES);
    message.account = account;
    this.charge(account, message.size);
    if (message.size >= MIN_SHARED_BYTES) this.holdBlock(message);
    this.loose[this.nextSlot]?.compact();
    this.loose[this.nextSlot] = message;
    message.slot = this.nextSlot;
    this.nextSlot = (this.nextSlot + 1) % LOOSE_MESSAGES;
    if (!this.compactionIsDue) {
      this.compactionIsDue = true;
      this.clock.after(LOOSE_MS, () => this.compactAll());
    }
  }

  release(message: Message): void {
    if (--message.holders > 0) return this.countReference(message.holders + 1, -REFERENCE_BYTES);
    message.onRelease?.();
    this.charge(message.account ?? this.general, -message.size);
    if (message.size >= MIN_SHARED_BYTES) this.releaseBlock(message);
    if (this.loose[message.slot] === message) this.loose[message.slot] = null;
  }

  charge(account: MemoryAccount, bytes: number): void {
    this.bytes += bytes;
    account.bytes += bytes;
    account.onChange?.();
    this.changed();
  }

  holdsBlock(block: ArrayBufferLike): boolean {
    for (const held of this.sharedBlocks.values()) if (held === block) return true;
    return false;
  }

  private holdBlock(message: Message): void {
    const block = message.sharedBlock;
    if (block === null) return;
    this.sharedBlocks.set(message, block);
    this.frames.recount?.(block);
  }

  private releaseBlock(message: Message): void {
    const block = this.sharedBlocks.get(message);
    this.sharedBlocks.delete(message);
    if (block !== undefined) this.frames.recount?.(block);
  }

  /** References count for the broker alone, so a topic's own limit means the same for any number of subscribers. */
  private countReference(holder: number, bytes: number): void {
    if (holder > COVERED_HOLDERS) this.charge(this.general, bytes);
  }

  private compactAll(): void {
    this.compactionIsDue = false;
    for (const message of this.loose) message?.compact();
    this.loose.fill(null);
  }
}
