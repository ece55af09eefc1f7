import { isQueue, type Destination } from '../../model/destination/destination.js';
import type { JobPage, JobRequest } from '../../model/store/job-operations.js';
import type {
  AppendOperation,
  AppendResult,
  Catalog,
  LaneSummary,
  Page,
  PageRequest,
  StoreId,
  SubscriptionRecord,
  WriteBatch,
  WriteBatchResult,
} from '../../model/store/store-operations.js';
import { buildPage } from '../records/build-page.js';
import { checkOperation } from '../records/check-operation.js';
import { MemoryBranches } from './memory-branches.js';
import { MemoryJobs } from './memory-jobs.js';
import { LaneTotals, MemoryLane, type RefCountedMessage } from './memory-lane.js';
import { MemoryProducerSequences } from './memory-producer-sequences.js';
import { MemoryStaging } from './memory-staging.js';
import { appendDeduplicated } from '../records/resends/resends.js';
import { runWriteBatch, type OperationWithoutResult, type BatchWriter } from '../records/run-write-batch.js';
import type { Store } from '../store.js';

interface StoredDestination {
  readonly id: StoreId;
  readonly name: Destination;
  /** Counts each message once, whichever backlogs have it. */
  readonly totals: Map<number, LaneTotals>;
  /** A queue's own backlog, or a topic's subscription queues. */
  readonly backlogs: Set<Backlog>;
}

interface Subscription {
  readonly record: SubscriptionRecord;
  readonly subscriptionQueues: Set<Backlog>;
}

interface Backlog {
  readonly id: StoreId;
  readonly destination: StoredDestination;
  /** Null for a queue. */
  readonly subscription: Subscription | null;
  readonly lanes: Map<number, MemoryLane>;
}

/** The store of a broker that is not persistent. It forgets everything when the process ends. */
export class MemoryStore implements Store {
  private readonly destinations = new Map<StoreId, StoredDestination>();
  private readonly subscriptions = new Map<StoreId, Subscription>();
  private readonly backlogs = new Map<StoreId, Backlog>();
  private readonly marks = new MemoryProducerSequences();
  private readonly staging = new MemoryStaging();
  private jobs = new MemoryJobs();
  private branches = new MemoryBranches();
  private nextId = 1;
  private messageBytes = 0;

  private readonly writer: BatchWriter = {
    producerSequences: this.marks,
    append: (operation) => this.append(operation),
    addJobs: (jobs) => this.jobs.add(jobs),
    stage: ({ destination: id, lane }, messages) => {
      const destination = this.destinations.get(id);
      if (destination === undefined) return 0;
      return this.staging.add(`${id}/${lane}`, destination.totals.get(lane)?.lastPosition ?? 0, messages);
    },
    appendStaged: (operation) => {
      const { destination: id, lane, staged, lengths } = operation;
      const destination = this.destinations.get(id);
      const messages = this.staging.commitStaged(`${id}/${lane}`, staged.first, lengths.length);
      return destination === undefined ? 0 : this.storeMessages(destination, operation, messages, staged.first);
    },
    stageBranch: ({ branch, messages }) => this.staging.add(String(branch), 0, messages),
    apply: (operation) => this.apply(operation),
  };

  get liveBytes(): number {
    return this.messageBytes + this.jobs.bytes + this.branches.bytes;
  }

  async catalog(): Promise<Catalog> {
    return {
      nextId: this.nextId,
      destinations: inIdOrder(this.destinations).map(({ id, name, totals }) => ({
        id,
        destination: name,
        lanes: summarize(totals),
      })),
      subscriptions: inIdOrder(this.subscriptions).map(({ record }) => record),
      subscriptionQueues: inIdOrder(this.backlogs).flatMap(({ id, subscription, destination, lanes }) =>
        subscription === null
          ? []
          : { id, subscription: subscription.record.id, topic: destination.id, lanes: summarize(lanes) },
      ),
      branches: this.branches.list(),
    };
  }

  async commit(units: readonly WriteBatch[]): Promise<WriteBatchResult[]> {
    // Nothing can be undone here, so all that could fail comes first.
    for (const unit of units) unit.forEach(checkOperation);
    return units.map((unit) => runWriteBatch(unit, this.writer));
  }

  async read(request: PageRequest): Promise<Page> {
    const lane = this.backlogs.get(request.backlog)?.lanes.get(request.lane);
    return buildPage(request, lane?.entries(request.from, request.to) ?? []);
  }

  async readJobs(request: JobRequest): Promise<JobPage> {
    return this.jobs.read(request);
  }

  /** A deletion leaves nothing behind. */
  async runMaintenance(): Promise<boolean> {
    return false;
  }

  async discardStaged(): Promise<boolean> {
    this.staging.clear();
    return false;
  }

  async close(): Promise<void> {
    this.staging.clear();
    this.destinations.clear();
    this.subscriptions.clear();
    this.backlogs.clear();
    this.marks.clear();
    this.jobs = new MemoryJobs();
    this.branches = new MemoryBranches();
    this.messageBytes = 0;
  }

  private apply(operation: OperationWithoutResult): void {
    switch (operation.op) {
      case 'createDestination':
        return this.createDestination(operation.id, operation.destination);
      case 'deleteDestination':
        for (const backlog of this.destinations.get(operation.id)?.backlogs ?? []) this.deleteBacklog(backlog);
        this.destinations.delete(operation.id);
        return;
      case 'createSubscription': {
        const record = operation.subscription;
        if (this.claim(record.id)) this.subscriptions.set(record.id, { record, subscriptionQueues: new Set() });
        return;
      }
      case 'deleteSubscription':
        for (const subscriptionQueue of this.subscriptions.get(operation.id)?.subscriptionQueues ?? [])
          this.deleteBacklog(subscriptionQueue);
        this.subscriptions.delete(operation.id);
        return;
      case 'createSubscriptionQueue':
        return this.createSubscriptionQueue(operation.id, operation.subscription, operation.topic);
      case 'finishRemoval':
        return;
      case 'removeLater':
      case 'remove':
        return this.remove(operation.backlog, operation.lane, operation.positions);
      case 'setRedeliveries': {
        const lane = this.backlogs.get(operation.backlog)?.lanes.get(operation.lane);
        operation.positions.forEach((position, index) => lane?.setRedeliveries(position, operation.counts[index] ?? 0));
        return;
      }
      case 'removeJobs':
        return this.jobs.remove(operation.keys);
      case 'removeJobsById':
        return this.jobs.removeById(operation.id);
      case 'prepareBranch':
        return this.branches.prepare(operation.branch, operation.xid);
      case 'addBranchPart': {
        const { branch, part, staged } = operation;
        const messages = staged ? this.staging.commitStaged(String(branch), staged.first, staged.count) : part.messages;
        return this.branches.addPart(branch, { ...part, messages });
      }
      case 'endBranch':
        return this.branches.end(operation.branch);
    }
  }

  /** Marks the id as used, and says whether it was free. */
  private claim(id: StoreId): boolean {
    this.nextId = Math.max(this.nextId, id + 1);
    return !this.destinations.has(id) && !this.subscriptions.has(id) && !this.backlogs.has(id);
  }

  private createDestination(id: StoreId, name: Destination): void {
    if (!this.claim(id)) return;
    const destination: StoredDestination = { id, name, totals: new Map(), backlogs: new Set() };
    this.destinations.set(id, destination);
    if (isQueue(name)) this.createBacklog(id, destination, null);
  }

  private createSubscriptionQueue(id: StoreId, subscriptionId: StoreId, topicId: StoreId): void {
    const subscription = this.subscriptions.get(subscriptionId);
    const topic = this.destinations.get(topicId);
    if (this.claim(id) && subscription && topic && !isQueue(topic.name)) this.createBacklog(id, topic, subscription);
  }

  private createBacklog(id: StoreId, destination: StoredDestination, subscription: Subscription | null): void {
    const backlog: Backlog = { id, destination, subscription, lanes: new Map() };
    this.backlogs.set(id, backlog);
    destination.backlogs.add(backlog);
    subscription?.subscriptionQueues.add(backlog);
  }

  private deleteBacklog(backlog: Backlog): void {
    for (const [laneNumber, lane] of backlog.lanes) {
      for (const message of lane.allMessages()) this.release(backlog.destination, laneNumber, message);
    }
    this.backlogs.delete(backlog.id);
    backlog.destination.backlogs.delete(backlog);
    backlog.subscription?.subscriptionQueues.delete(backlog);
  }

  private append(operation: AppendOperation): AppendResult {
    const destination = this.destinations.get(operation.destination);
    if (destination === undefined) return { first: 0, resent: [] };
    return appendDeduplicated(operation, this.marks, (messages) =>
      this.storeMessages(destination, operation, messages),
    );
  }

  private storeMessages(
    destination: StoredDestination,
    { lane: laneNumber, subscriptionQueues }: Pick<AppendOperation, 'lane' | 'subscriptionQueues'>,
    messages: readonly Buffer[],
    stagedAt?: number,
  ): number {
    const lanes: MemoryLane[] = [];
    for (const backlogId of isQueue(destination.name) ? [destination.id] : new Set(subscriptionQueues)) {
      const backlog = this.backlogs.get(backlogId);
      if (backlog?.destination === destination) lanes.push(laneOf(backlog.lanes, laneNumber, MemoryLane));
    }
    if (lanes.length === 0) return 0;

    const totals = laneOf(destination.totals, laneNumber, LaneTotals);
    const firstPosition = stagedAt ?? totals.lastPosition + 1;
    messages.forEach((view, index) => {
      const message: RefCountedMessage = { bytes: Buffer.from(view), holders: lanes.length };
      totals.countIn(firstPosition + index, message);
      for (const lane of lanes) lane.append(firstPosition + index, message);
      this.messageBytes += view.length;
    });
    return firstPosition;
  }

  private remove(backlogId: StoreId, laneNumber: number, positions: readonly number[]): void {
    const backlog = this.backlogs.get(backlogId);
    const lane = backlog?.lanes.get(laneNumber);
    if (backlog === undefined || lane === undefined) return;
    for (const position of positions) {
      const message = lane.take(position);
      if (message !== undefined) this.release(backlog.destination, laneNumber, message);
    }
  }

  private release(destination: StoredDestination, laneNumber: number, message: RefCountedMessage): void {
    if (--message.holders > 0) return;
    destination.totals.get(laneNumber)?.countOut(message);
    this.messageBytes -= message.bytes.length;
  }
}

function laneOf<Lane>(lanes: Map<number, Lane>, laneNumber: number, EmptyLane: new () => Lane): Lane {
  let lane = lanes.get(laneNumber);
  if (lane === undefined) {
    lane = new EmptyLane();
    lanes.set(laneNumber, lane);
  }
  return lane;
}

function inIdOrder<Value>(byId: ReadonlyMap<number, Value>): Value[] {
  return [...byId].sort(([left], [right]) => left - right).map(([, value]) => value);
}

function summarize(lanes: ReadonlyMap<number, LaneTotals>): LaneSummary[] {
  return [...lanes]
    .map(([lane, { depth, bytes, lastPosition }]) => ({ lane, depth, bytes, lastPosition }))
    .filter(({ depth }) => depth > 0)
    .sort((left, right) => left.lane - right.lane);
}
