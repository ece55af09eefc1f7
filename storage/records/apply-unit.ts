import type { AppendStagedOperation } from '../../model/staged-operations.js';
import type { AppendOperation, Appended, StoreId, Unit, UnitResult } from '../../model/store-operations.js';
import { checkOperation } from '../check-operation.js';
import { appendOnce } from '../resends.js';
import { runUnit, type PlainOperation } from '../run-unit.js';
import { destinationEntity, loadNextId } from './entities.js';
import { leaveGarbage } from './garbage.js';
import type { HoldingLane } from './holding-lane.js';
import { keyOf, keysOfId, Kind, type Key } from './keys.js';
import { finishRemoval } from './staging.js';
import type { WorkingSet } from './working-set.js';

export function applyUnit(work: WorkingSet, unit: Unit): UnitResult {
  unit.forEach(checkOperation);
  return runUnit(unit, {
    marks: work.marks,
    append: (operation) => append(work, operation),
    addJobs: (jobs) => work.jobs.add(jobs),
    stage: ({ destination, lane }, messages) => {
      const end = work.destinationLane(destination, lane)?.endPosition;
      return end === undefined ? 0 : work.staging.add(keyOf(Kind.message, destination, lane), end, messages);
    },
    appendStaged: (operation) => appendStaged(work, operation),
    stageBranch: ({ branch, messages }) => work.branches.stage(branch, messages),
    apply: (operation) => apply(work, operation),
  });
}

function apply(work: WorkingSet, operation: PlainOperation): void {
  switch (operation.op) {
    case 'createDestination':
      if (claim(work, operation.id)) work.addEntity(operation.id, destinationEntity(operation.destination));
      return;
    case 'deleteDestination': {
      const type = work.entity(operation.id)?.type;
      if (type === 'queue' || type === 'topic') deleteWithHoldings(work, operation.id);
      return;
    }
    case 'createSubscription': {
      const { subscription } = operation;
      if (claim(work, subscription.id)) work.addEntity(subscription.id, { type: 'subscription', subscription });
      return;
    }
    case 'deleteSubscription':
      if (work.entity(operation.id)?.type === 'subscription') deleteWithHoldings(work, operation.id);
      return;
    case 'createHolding':
      return createHolding(work, operation.id, operation.subscription, operation.topic);
    case 'remove': {
      const lane = work.backlogLane(operation.backlog, operation.lane);
      for (const position of operation.positions) lane?.remove(position);
      return;
    }
    case 'removeLater':
      return work.staging.removeLater(operation.backlog, operation.lane, operation.positions);
    case 'finishRemoval':
      return void finishRemoval(work, keyOf(Kind.removal, operation.backlog, operation.lane, operation.first));
    case 'setRedeliveries': {
      const lane = work.backlogLane(operation.backlog, operation.lane);
      operation.positions.forEach((position, index) => lane?.setRedeliveries(position, operation.counts[index] ?? 0));
      return;
    }
    case 'removeJobs':
      return work.jobs.remove(operation.keys);
    case 'removeJobsById':
      return work.jobs.removeById(operation.id);
    case 'prepareBranch':
      return work.branches.prepare(operation.branch, operation.xid);
    case 'addBranchPart':
      return work.branches.addPart(operation.branch, operation.part, operation.staged);
    case 'endBranch':
      return work.branches.end(operation.branch);
  }
}

function append(work: WorkingSet, operation: AppendOperation): Appended {
  if (work.entity(operation.destination) === null) return { first: 0, resent: [] };
  return appendOnce(operation, work.marks, (messages) => storeMessages(work, operation, messages));
}

function storeMessages(
  work: WorkingSet,
  { destination, lane, holdings }: AppendOperation,
  messages: readonly Buffer[],
): number {
  if (work.entity(destination)?.type === 'queue') return work.queueLane(destination, lane).append(messages);

  const holders = holdersOf(work, destination, lane, holdings);
  if (holders.size === 0) return 0;
  const firstPosition = work.topicLane(destination, lane).append(messages, holders.size);
  const totalBytes = messages.reduce((sum, message) => sum + message.length, 0);
  for (const holder of holders) holder.hold(firstPosition, messages.length, totalBytes);
  return firstPosition;
}

function appendStaged(work: WorkingSet, operation: AppendStagedOperation): number {
  const { destination, lane, holdings, staged, lengths } = operation;
  const { first } = staged;
  const type = work.entity(destination)?.type;
  // What is left of a deleted destination's is discarded later.
  if (type === undefined) return 0;
  work.staging.adopt(keyOf(Kind.message, destination, lane), first, lengths.length);
  if (type === 'queue') {
    work.queueLane(destination, lane).appendStaged(first, lengths);
    return first;
  }
  const holders = holdersOf(work, destination, lane, holdings);
  const topicLane = work.topicLane(destination, lane);
  if (holders.size === 0) {
    for (const index of lengths.keys()) work.records.remove(keyOf(Kind.message, destination, lane, first + index));
    topicLane.skipTo(first + lengths.length);
    return 0;
  }
  topicLane.appendStaged(first, lengths, holders.size);
  const totalBytes = lengths.reduce((sum, length) => sum + length, 0);
  for (const holder of holders) holder.hold(first, lengths.length, totalBytes);
  return first;
}

function holdersOf(work: WorkingSet, topic: StoreId, lane: number, ids: readonly StoreId[] | null): Set<HoldingLane> {
  const holders = new Set<HoldingLane>();
  for (const id of ids ?? []) {
    const holding = work.entity(id);
    if (holding?.type === 'holding' && holding.topic === topic) holders.add(work.holdingLane(id, topic, lane));
  }
  return holders;
}

/** Marks the id as used, and says whether it was free. */
function claim(work: WorkingSet, id: StoreId): boolean {
  const { records } = work;
  if (id >= loadNextId(records)) records.putValue(keyOf(Kind.nextId), id + 1);
  return work.entity(id) === null && !records.has(keyOf(Kind.garbage, id));
}

/** Lets a topic or a subscription find its holdings. */
function linkKey(owner: StoreId, holding: StoreId): Key {
  return keyOf(Kind.link, owner, 0, holding);
}

function createHolding(work: WorkingSet, id: StoreId, subscription: StoreId, topic: StoreId): void {
  const ownersExist = work.entity(subscription)?.type === 'subscription' && work.entity(topic)?.type === 'topic';
  if (!claim(work, id) || !ownersExist) return;
  work.addEntity(id, { type: 'holding', subscription, topic });
  work.records.putValue(linkKey(subscription, id), null);
  work.records.putValue(linkKey(topic, id), null);
}

function deleteWithHoldings(work: WorkingSet, owner: StoreId): void {
  const { records } = work;
  for (const { position: id } of records.listKeys(keysOfId(Kind.link, owner))) {
    const holding = work.entity(id);
    if (holding?.type !== 'holding') continue;
    records.remove(linkKey(holding.subscription, id));
    records.remove(linkKey(holding.topic, id));
    if (work.removeEntity(id)) leaveGarbage(records, id, holding.topic);
  }
  if (work.removeEntity(owner)) leaveGarbage(records, owner, null);
}
