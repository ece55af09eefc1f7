import { isTemporary, type Destination } from '../../model/destination/destination.js';
import type { MemoryAccount } from '../../model/message/message.js';
import type { Policy } from '../../model/settings/settings.js';
import type { UsageContext } from '../system/usage-context.js';

const MAX_PAGE_BYTES = 1024 * 1024;
/** A page takes at most this share of what a cursor may hold, so that loading one cannot fill the limit. */
const PAGE_SHARE = 1 / 16;
/** A backlog this small that is being read is not worth a trip to disk, until the broker's memory is quite full. */
const NEGLIGIBLE_BYTES = 64 * 1024;
/** Producers wait for the disk while this much is on its way to overflow files. */
const MAX_UNWRITTEN_BYTES = 16 * 1024 * 1024;

export type BacklogKind = 'queue' | 'durable' | 'subscriber';

/** How much of one backlog may stay in memory, by its policy's cursor and the present usage. */
export class BacklogMemoryLimit {
  /** A VM cursor: nothing leaves memory, so producers meet the limit. */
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

  /** Whether there is room to keep this much more of what is on disk anyway. */
  fits(bytes: number): boolean {
    if (this.isMemoryOnly) return true;
    return this.fitsOwnLimit(bytes) && this.context.memory.total + bytes < this.brokerHighWaterMark;
  }

  fitsOwnLimit(bytes: number): boolean {
    return this.account.bytes + bytes < this.ownHighWaterMark;
  }

  /** A topic's subscribers go by the broker's mark alone, so that a topic's own limit holds its producers back. */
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

/** Whether overflow files can take more: by their limit, by the room on their disk, and by their last write. */
export function canOverflow({ disk, limits }: UsageContext): boolean {
  return disk.tempBytes < Math.min(limits.temp, disk.room.tempBytes) && disk.tempFailure === null;
}

export function isOverflowBehind({ disk }: UsageContext): boolean {
  return disk.unwrittenBytes >= MAX_UNWRITTEN_BYTES && disk.tempFailure === null;
}

function mayLeaveMemory(policy: Policy, kind: BacklogKind): boolean {
  if (kind === 'queue') return policy.pendingQueuePolicy !== 'vm';
  if (kind === 'durable') return policy.pendingDurableSubscriberPolicy !== 'vm';
  // Evicting by a property means comparing all that wait, on each arrival. The limit on their number bounds them.
  const comparesAll =
    policy.pendingMessageLimitStrategy !== null && policy.messageEvictionStrategy.kind === 'uniqueProperty';
  return policy.pendingSubscriberPolicy !== 'vm' && !comparesAll;
}
