import { BrokerError, MessageError } from '../../client/errors.js';
import { idTextOf } from '../../client/messages/message-view.js';
import { defer } from '../../client/promises.js';
import { AckType, messageAck } from '../../client/wire/commands.js';
import { messageOf, quote } from '../../model/errors.js';
import type { OpenWireMessage, Queue, XATransactionId } from '../../protocols/openwire/codec/commands.js';
import { commitBoth, newBranches } from './xa-branches.js';
import type { ImportConnection } from './import-connection.js';
import { hasMessages } from './source-queries.js';
import { RawConsumer } from './raw-consumer.js';

const MAX_BATCH_MESSAGES = 250;
const MAX_BATCH_BYTES = 4 * 1024 * 1024;
/** The next batch arrives while this one is committed. */
const PREFETCH = 2 * MAX_BATCH_MESSAGES;
/** A batch that has had to shrink tries twice the size after this many. */
const BATCHES_BEFORE_GROWING = 100;

/** A pause of this length ends a batch. */
const BATCH_QUIET_MS = 20;
/** How long the source may take to hand over a message that it shows. */
const DISPATCH_PATIENCE_MS = 3000;
/** A batch counts against the target's memory limits until its commit, so one that stalls may be in its own way. */
const BATCH_PATIENCE_MS = 1000;
const ROOM_PATIENCE_MS = 30_000;

const HELD =
  'ActiveMQ does not hand them over: other consumers hold them or own their groups, or a prepared transaction has ' +
  'them, or the queue is paused';

export interface MoveContext {
  readonly source: ImportConnection;
  readonly target: ImportConnection;
  /** Stops it between two batches. */
  readonly signal: AbortSignal;
  onMoved(queue: Queue, messages: readonly OpenWireMessage[]): void;
}

/** How far the target has gone along with a batch. */
interface StagingResult {
  readonly accepted: number;
  readonly problem: string | null;
}

/** Moves what the queue holds, in order. Resolves to why some messages are still there, or null if none is. */
export async function moveQueue(move: MoveContext, queue: Queue): Promise<string | null> {
  const { source, signal } = move;
  if (!(await hasMessages(source, queue))) return null;
  const tap = await RawConsumer.open(source, 'consumer', queue, PREFETCH);
  try {
    let limit = MAX_BATCH_MESSAGES;
    for (let sinceShrinking = 1; !signal.aborted; sinceShrinking++) {
      await tap.waitForMessages(limit, BATCH_QUIET_MS);
      if (tap.hasEnded) return 'ActiveMQ has closed the consumer of the import';
      // The answer to each look comes behind all that is on its way, however slow the link.
      for (let looks = 1; tap.messages.length === 0; looks++) {
        const hasMore = await hasMessages(source, queue);
        if (tap.messages.length > 0) break;
        if (!hasMore) return null;
        if (looks === 2) return HELD;
        await tap.waitForMessages(1, DISPATCH_PATIENCE_MS);
      }
      const batch = batchOf(tap.messages, limit);
      const { accepted, problem } = await moveBatch(move, queue, tap, batch);
      if (problem === null) {
        move.onMoved(queue, tap.messages.splice(0, batch.length));
        if (sinceShrinking % BATCHES_BEFORE_GROWING === 0) limit = Math.min(2 * limit, MAX_BATCH_MESSAGES);
      } else if (batch.length > 1) {
        limit = Math.max(1, accepted);
        sinceShrinking = 0;
      } else {
        // To pass over it would change the order.
        return `Millrace does not take the next, ${quote(idTextOf(batch[0]?.messageId ?? null))}. ${problem}`;
      }
    }
    return null;
  } finally {
    await tap.close();
  }
}

/** An acknowledgement names its messages by their ids, so a batch has each id once. */
function batchOf(messages: readonly OpenWireMessage[], limit: number): OpenWireMessage[] {
  const ids = new Set<string>();
  let bytes = 0;
  for (const { messageId, content, properties } of messages) {
    const id = idTextOf(messageId);
    if (ids.size === limit || bytes >= MAX_BATCH_BYTES || ids.has(id)) break;
    ids.add(id);
    bytes += (content?.length ?? 0) + (properties?.length ?? 0);
  }
  return messages.slice(0, ids.size);
}

async function moveBatch(
  move: MoveContext,
  queue: Queue,
  tap: RawConsumer,
  batch: readonly OpenWireMessage[],
): Promise<StagingResult> {
  const { source, target } = move;
  const branches = newBranches(source);
  await target.xa('begin', branches.target);
  const staging = await stage(target, queue, batch, branches.target);
  if (staging.problem !== null) {
    await target.xa('rollback', branches.target);
    return staging;
  }
  const [first = null, last = null] = [batch[0]?.messageId, batch.at(-1)?.messageId];
  const ack = messageAck(tap.id, AckType.standard, { destination: queue, first, last, count: batch.length });
  await Promise.all([
    source.xa('begin', branches.source),
    source.request({ ...ack, transactionId: branches.source }),
    source.xa('end', branches.source),
    target.xa('end', branches.target),
  ]);
  await commitBoth(source, target, branches);
  return staging;
}

async function stage(
  target: ImportConnection,
  queue: Queue,
  batch: readonly OpenWireMessage[],
  xid: XATransactionId,
): Promise<StagingResult> {
  const stall = defer<string>();
  const patience = batch.length > 1 ? BATCH_PATIENCE_MS : ROOM_PATIENCE_MS;
  const timer = setTimeout(() => stall.resolve(`It has had no room for ${patience / 1000} s`), patience);
  let accepted = 0;
  try {
    for (const send of batch.map((message) => target.request(copyOf(message, target, queue, xid)))) {
      const problem = await Promise.race([send.then(() => null), stall.promise]);
      if (problem !== null) return { accepted, problem };
      accepted++;
      timer.refresh();
    }
    return { accepted, problem: null };
  } catch (error) {
    if (error instanceof BrokerError || error instanceof MessageError) return { accepted, problem: messageOf(error) };
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

function copyOf(
  message: OpenWireMessage,
  target: ImportConnection,
  queue: Queue,
  xid: XATransactionId,
): OpenWireMessage {
  return {
    ...message,
    producerId: target.producer.id,
    // Older brokers leave a virtual topic's name on what they copy to its queues.
    destination: queue,
    transactionId: xid,
    // Each import that is killed adds to the count of what it held, which must not use up a consumer's redeliveries.
    redeliveryCounter: Math.min(message.redeliveryCounter, 1),
  };
}
