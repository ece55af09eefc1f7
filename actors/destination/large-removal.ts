import { MESSAGE_OVERHEAD_BYTES } from '../../model/message/message.js';
import type { StoreOperation, WriteBatch } from '../../model/store/store-operations.js';
import type { Backlog } from '../backlog/backlog.js';
import type { Actor } from '../system/actor.js';
import type { Context } from '../system/context.js';
import { STORE, type AtomicGroup } from '../system/store-mail.js';
import { isTooLarge } from './large-write.js';

const RETRY_MS = 1000;

/**
 * If a commit acknowledges too many messages for one write, replaces its removals with `removeLater` operations, which
 * only record that the messages are to be removed.
 */
export function splitLargeRemoval(removal: WriteBatch, atomicGroup: AtomicGroup | null, context: Context): WriteBatch {
  const count = removal.reduce(
    (sum, operation) => sum + (operation.op === 'remove' ? operation.positions.length : 0),
    0,
  );
  if (!isTooLarge(count * MESSAGE_OVERHEAD_BYTES, atomicGroup, context)) return removal;
  const step = Math.ceil(context.bounds.writeBatchBytes / MESSAGE_OVERHEAD_BYTES);
  return removal.flatMap((operation): StoreOperation[] => {
    if (operation.op !== 'remove') return [operation];
    return Array.from({ length: Math.ceil(operation.positions.length / step) }, (_, index) => ({
      ...operation,
      op: 'removeLater',
      positions: operation.positions.slice(index * step, (index + 1) * step),
    }));
  });
}

/** Completes a commit's `removeLater` operations in small writes. The backlog skips the messages until then. */
export function finishRemovals(actor: Actor, batch: WriteBatch, backlog: Backlog, isRetired: () => boolean): void {
  for (const operation of batch) {
    if (operation.op !== 'removeLater') continue;
    const { lane, positions } = operation;
    const [first = 0] = positions;
    const finish: WriteBatch = [
      { op: 'finishRemoval', backlog: operation.backlog, lane, first, count: positions.length },
    ];
    const write = (): void =>
      actor.request(STORE, { kind: 'write', writeBatch: finish, urgent: false, atomicGroup: null }, (failure) => {
        if (failure === null) backlog.confirmRemoved(lane, positions);
        else actor.context.after(RETRY_MS, () => isRetired() || write());
      });
    write();
  }
}
