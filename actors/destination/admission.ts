import { isTemporary, type Destination } from '../../model/destination.js';
import { quote, type Failure } from '../../model/errors.js';
import type { Policy } from '../../model/settings.js';
import { hasNoRoomToSpill, isOverflowBehind, isTempFull } from '../backlog/headroom.js';
import type { Context } from '../system/context.js';
import type { Limit } from '../system/reports.js';

/** A limit that a send has met. */
export interface Obstacle {
  readonly limit: Limit;
  readonly limitBytes: number;
}

/** There is room, but the disk or the other shards have yet to catch up. That is no reason to refuse or to complain. */
export const BUSY = Symbol('busy');

/** What admission needs to know of a queue or a topic. */
export interface Occupancy {
  readonly destination: Destination;
  readonly policy: Policy;
  readonly memoryBytes: number;
  /** Whether a persistent message would go into the store. */
  readonly stores: boolean;
  /** Whether its messages may be on their way to overflow files. */
  readonly spills: boolean;
  /** A full temp store stops a queue's non-persistent sends, while a topic's subscribers fall back on memory. */
  readonly needsTemp: boolean;
}

const LIMIT_NAMES: Readonly<Record<Limit, string>> = {
  memoryLimit: "the destination's memoryLimit",
  memoryUsage: "the broker's memoryUsage limit",
  storeUsage: "the broker's storeUsage limit",
  tempUsage: "the broker's tempUsage limit",
  diskSpace: 'the disk is nearly full, and its reserve',
};

/** Goes by the usage before the send, so one send may overshoot. `inTransit` has been admitted and is not yet counted. */
export function obstacleTo(
  persistent: boolean,
  occupancy: Occupancy,
  inTransit: number,
  context: Context,
): Obstacle | typeof BUSY | null {
  const { policy, memoryBytes } = occupancy;
  const { limits } = context;
  const ownLimit = policy.producerFlowControl ? (policy.memoryLimit ?? Infinity) : Infinity;
  const brokerLimit = policy.producerFlowControl ? limits.memory : Infinity;
  const storeLimit =
    persistent && occupancy.stores ? Math.floor((limits.store * policy.storeUsageHighWaterMark) / 100) : Infinity;
  const ownRoom = ownLimit - memoryBytes;
  const brokerRoom = brokerLimit - context.memory.total;
  const storeRoom = storeLimit - context.disk.storeBytes;
  if (ownRoom <= 0) return { limit: 'memoryLimit', limitBytes: ownLimit };
  if (brokerRoom <= 0) return { limit: 'memoryUsage', limitBytes: brokerLimit };
  if (storeRoom <= 0) return { limit: 'storeUsage', limitBytes: storeLimit };
  if (!persistent && occupancy.needsTemp && isTempFull(context)) return { limit: 'tempUsage', limitBytes: limits.temp };
  const diskRoom = diskRoomFor(persistent, occupancy, context);
  if (diskRoom === 0) return { limit: 'diskSpace', limitBytes: context.disk.room.reserveBytes };
  const mayBeFull = inTransit >= Math.min(ownRoom, brokerRoom, storeRoom, diskRoom);
  return mayBeFull || (occupancy.spills && isOverflowBehind(context)) ? BUSY : null;
}

/** The store's file never shrinks, so it may leave no room for overflow files for good. What fits in memory still passes. */
function diskRoomFor(persistent: boolean, occupancy: Occupancy, context: Context): number {
  if (persistent) return occupancy.stores ? context.disk.room.storeBytes : Infinity;
  const staysInMemory = isTemporary(occupancy.destination) || occupancy.policy.pendingQueuePolicy === 'vm';
  if (!occupancy.needsTemp || staysInMemory) return Infinity;
  const { cursorMemoryHighWaterMark, memoryLimit } = occupancy.policy;
  const share = Math.max(
    occupancy.memoryBytes / (memoryLimit ?? Infinity),
    context.memory.total / context.limits.memory,
  );
  return 100 * share >= cursorMemoryHighWaterMark && hasNoRoomToSpill(context) ? 0 : Infinity;
}

/** The memory limit that is reached, whether or not the policy holds producers back for it. */
export function fullMemory({ policy, memoryBytes }: Occupancy, { memory, limits }: Context): Obstacle | null {
  const ownLimit = policy.memoryLimit ?? Infinity;
  if (memoryBytes >= ownLimit) return { limit: 'memoryLimit', limitBytes: ownLimit };
  return memory.total >= limits.memory ? { limit: 'memoryUsage', limitBytes: limits.memory } : null;
}

export function usageOf({ limit }: Obstacle, occupancy: Occupancy, { memory, disk }: Context): number {
  if (limit === 'memoryLimit') return occupancy.memoryBytes;
  if (limit === 'memoryUsage') return memory.total;
  if (limit === 'diskSpace') return disk.storeBytes + disk.tempBytes;
  return limit === 'storeUsage' ? disk.storeBytes : disk.tempBytes;
}

/** How long a send may wait for room before it is refused. */
export function patienceOf(policy: Policy, { settings: { systemUsage } }: Context): number {
  if (policy.sendFailIfNoSpace ?? systemUsage.sendFailIfNoSpace) return 0;
  const timeout = policy.sendFailIfNoSpaceAfterTimeout ?? systemUsage.sendFailIfNoSpaceAfterTimeout;
  return timeout > 0 ? timeout : Infinity;
}

export function describeObstacle({ limit, limitBytes }: Obstacle): string {
  return `${LIMIT_NAMES[limit]} of ${limitBytes} bytes is reached`;
}

export function noRoom(destination: Destination, obstacle: Obstacle): Failure {
  return { code: 'limit-reached', reason: `There is no room in ${quote(destination)}: ${describeObstacle(obstacle)}` };
}
