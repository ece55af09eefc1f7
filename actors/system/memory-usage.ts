import type { MemoryAccount, Message } from '../../model/message/message.js';
import { MIN_SHARED_BYTES } from '../../model/message/shared-bytes.js';
import type { Clock } from '../../model/support/clock.js';
import type { Address } from './address.js';

/** A message is compacted after this many later messages, or after the delay below. Most are consumed sooner. */
const MAX_UNCOMPACTED_MESSAGES = 8192;
const COMPACTION_DELAY_MS = 1000;

/** The memory that sockets use. Part of their output is charged like messages; the rest blocks no producer. */
export interface FrameUsage {
  /** The total for the whole broker. */
  readonly unchargedBytes: number;
  /** True when this shard's clients have so much unread output that each should be sent less at a time. */
  readonly isOutputScarce: boolean;
  /** A block counts among the frames only while no held message is in it. */
  recount?(block: ArrayBufferLike): void;
}

/** The cost of one more backlog or cache referring to a message that is already in memory. */
export const REFERENCE_BYTES = 128;
/** A message's own overhead covers the references of this many holders. */
export const COVERED_HOLDERS = 4;

/** Counts the bytes of one shard's messages, in total and by destination. A shared message counts once. */
export class MemoryUsage {
  /** The bytes of this shard, and of the other shards as of this turn. */
  bytes = 0;
  bytesElsewhere = 0;
  frames: FrameUsage = { unchargedBytes: 0, isOutputScarce: false };
  /** For messages that are on their way to a destination, or belong to none. */
  readonly general: MemoryAccount = { bytes: 0, onChange: null };
  private readonly accounts = new Map<Address, MemoryAccount>();
  private readonly uncompacted: (Message | null)[] = Array<Message | null>(MAX_UNCOMPACTED_MESSAGES).fill(null);
  private readonly sharedBlocks = new Map<Message, ArrayBufferLike>();
  private nextSlot = 0;
  private compactionIsDue = false;

  constructor(
    private readonly clock: Clock,
    /** Requests that the new usage be published to the other threads. */
    private readonly changed: () => void,
  ) {}

  /** The charged bytes of the whole broker. */
  get total(): number {
    return this.bytes + this.bytesElsewhere;
  }

  /** The total plus uncharged frames, which is the figure that operators see. */
  get used(): number {
    return this.total + this.frames.unchargedBytes;
  }

  /** The account for this shard's share of one destination's messages. */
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
    this.uncompacted[this.nextSlot]?.compact();
    this.uncompacted[this.nextSlot] = message;
    message.slot = this.nextSlot;
    this.nextSlot = (this.nextSlot + 1) % MAX_UNCOMPACTED_MESSAGES;
    if (!this.compactionIsDue) {
      this.compactionIsDue = true;
      this.clock.after(COMPACTION_DELAY_MS, () => this.compactAll());
    }
  }

  release(message: Message): void {
    if (--message.holders > 0) return this.countReference(message.holders + 1, -REFERENCE_BYTES);
    message.onRelease?.();
    this.charge(message.account ?? this.general, -message.size);
    if (message.size >= MIN_SHARED_BYTES) this.releaseBlock(message);
    if (this.uncompacted[message.slot] === message) this.uncompacted[message.slot] = null;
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

  /** References count only towards the broker's limit, so a topic's limit does not depend on its subscriber count. */
  private countReference(holder: number, bytes: number): void {
    if (holder > COVERED_HOLDERS) this.charge(this.general, bytes);
  }

  private compactAll(): void {
    this.compactionIsDue = false;
    for (const message of this.uncompacted) message?.compact();
    this.uncompacted.fill(null);
  }
}
