import { isTemporary, type Destination } from '../../model/destination/destination.js';
import type { MemoryAccount } from '../../model/message/message.js';
import type { Policy } from '../../model/settings/settings.js';
import type { UsageContext } from '../system/usage-context.js';

const MAX_PAGE_BYTES = 1024 * 1024;
/** A page takes at most this share of the high-water mark, so that loading one page cannot fill the limit. */
const PAGE_SHARE = 1 / 16;
/** A backlog this small is not spilled while it is being read, unless the broker's memory limit is reached. */
const NEGLIGIBLE_BYTES = 64 * 1024;
/** Producers wait while this many bytes are still to be written to overflow files. */
const MAX_UNWRITTEN_BYTES = 16 * 1024 * 1024;

export type BacklogKind = 'queue' | 'durable' | 'subscriber';

/** Decides how much of one backlog may stay in memory, from the cursor policy and the current usage. */
export class BacklogMemoryLimit {
  /** True for a VM cursor: no message leaves memory, so producers run into the memory limit. */
  readonly isMemoryOnly: boolean;
  readonly pageBytes: number;
  private readonly ownHighWaterMark: number;
  private readonly brokerHighWaterMark: number;

  constructor(
    private readonly context: UsageContext,
    readonly account: MemoryAccount,
    destination: Destination,
    policy: Policy,
    private readonly kind: BacklogKind,
  ) {
    const share = policy.cursorMemoryHighWaterMark / 100;
    const hasNoDisk = isTemporary(destination) || !context.settings.persistent;
    this.isMemoryOnly = hasNoDisk || share > 1 || !mayLeaveMemory(policy, kind);
    this.ownHighWaterMark = policy.memoryLimit === null ? Infinity : policy.memoryLimit * share;
    this.brokerHighWaterMark = context.limits.memory * share;
    this.pageBytes = Math.ceil(
      Math.max(1, Math.min(MAX_PAGE_BYTES, Math.min(this.ownHighWaterMark, this.brokerHighWaterMark) * PAGE_SHARE)),
    );
  }

  get isQueue(): boolean {
    return this.kind === 'queue';
  }

  /** Whether memory has room to cache this many more bytes of messages that are also on disk. */
  fits(bytes: number): boolean {
    if (this.isMemoryOnly) return true;
    return this.fitsOwnLimit(bytes) && this.context.memory.total + bytes < this.brokerHighWaterMark;
  }

  fitsOwnLimit(bytes: number): boolean {
    return this.account.bytes + bytes < this.ownHighWaterMark;
  }

  /** A topic's subscribers use only the broker's high-water mark, so that the topic's own limit blocks producers. */
  mustSpill(isBeingRead: boolean): boolean {
    const { bytes } = this.account;
    if (this.kind === 'queue' && bytes >= this.ownHighWaterMark) return true;
    const { memory, limits } = this.context;
    return memory.total >= (isBeingRead && bytes < NEGLIGIBLE_BYTES ? limits.memory : this.brokerHighWaterMark);
  }

  get canSpill(): boolean {
    return !this.isMemoryOnly && canOverflow(this.context);
  }
}

/** Whether overflow files can grow: they are within their limit, the disk has space, and the last write succeeded. */
export function canOverflow({ disk, limits }: UsageContext): boolean {
  return disk.tempBytes < Math.min(limits.temp, disk.room.tempBytes) && disk.tempFailure === null;
}

export function isOverflowBehind({ disk }: UsageContext): boolean {
  return disk.unwrittenBytes >= MAX_UNWRITTEN_BYTES && disk.tempFailure === null;
}

function mayLeaveMemory(policy: Policy, kind: BacklogKind): boolean {
  if (kind === 'queue') return policy.pendingQueuePolicy !== 'vm';
  if (kind === 'durable') return policy.pendingDurableSubscriberPolicy !== 'vm';
  // Eviction by a property compares all waiting messages on each arrival, so the messages stay in memory. The pending
  // message limit bounds their number.
  const comparesAll =
    policy.pendingMessageLimitStrategy !== null && policy.messageEvictionStrategy.kind === 'uniqueProperty';
  return policy.pendingSubscriberPolicy !== 'vm' && !comparesAll;
}
