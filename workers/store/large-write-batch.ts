import type { ReplyAddress, Outcome, Request } from '../../actors/system/mail.js';
import type { BranchPart } from '../../model/store/branch-operations.js';
import { invariant, type Failure } from '../../model/errors.js';
import { MESSAGE_OVERHEAD_BYTES } from '../../model/message/message.js';
import type {
  AppendOperation,
  AppendResult,
  StoreOperation,
  WriteBatch,
  WriteBatchResult,
} from '../../model/store/store-operations.js';
import { messageLength } from '../../model/store/segment-reference.js';

/** Small pieces are gathered up to this, in message sizes, before they are staged together. */
const STEP_BYTES = 2 * 1024 * 1024;

/** One actor's share of a unit, and the request that its outcome answers. */
export type WriteBatchPart = ReplyAddress & { readonly unit: WriteBatch };

interface Supplier {
  asker: ReplyAddress;
  readonly ownUnit: WriteBatch;
  /** What the deciding commit does with the messages that are staged. */
  readonly adoptions: StoreOperation[];
}

type Staged = Extract<StoreOperation, { op: 'append' | 'addBranchPart' }>;

/**
 * A unit whose messages come in pieces. It asks for them as it can take them, and turns them into units that stage them.
 * One last unit then decides the whole.
 */
export class LargeWriteBatch {
  failure: Failure | null = null;
  hasBegun = false;
  private readonly whole: readonly WriteBatchPart[];
  private readonly suppliers: readonly Supplier[];
  /** The index of the first supplier that has more. */
  private current = 0;
  private isAwaitingPiece = false;
  private received: { readonly supplier: Supplier; readonly operation: Staged }[] = [];
  private receivedBytes = 0;
  /** What has been staged for each destination and producer that may be resending. */
  private readonly sequences = new Map<string, Set<number>>();

  constructor(
    writes: readonly Request<'write'>[],
    private readonly reply: (asker: ReplyAddress, outcome: Outcome<unknown>) => void,
  ) {
    this.whole = writes.filter((write) => !write.hasPieces);
    this.suppliers = writes
      .filter((write) => write.hasPieces)
      .map((write) => ({ asker: write, ownUnit: write.unit, adoptions: [] }));
  }

  get isReady(): boolean {
    return !this.isAwaitingPiece;
  }

  /** It has nothing more to stage. */
  get isComplete(): boolean {
    return this.failure !== null || (this.current === this.suppliers.length && this.received.length === 0);
  }

  /** Those of the deciding commit. Staged messages lie beyond the end of their lanes, so they come last. */
  get parts(): WriteBatchPart[] {
    const supplied = this.suppliers.map(({ asker: { from, token }, ownUnit, adoptions }) => ({
      from,
      token,
      unit: [...adoptions, ...ownUnit],
    }));
    return [...this.whole, ...supplied];
  }

  receive(piece: Request<'writePiece'>): void {
    const supplier = this.suppliers[this.current];
    invariant(supplier && this.isAwaitingPiece, 'a piece comes only when it is asked for');
    this.isAwaitingPiece = false;
    supplier.asker = { from: piece.from, token: piece.token };
    if (piece.isLast) this.current++;
    for (const operation of piece.unit) {
      // Jobs have no place where a read would not find them, so the deciding commit writes those.
      if (operation.op !== 'append' && operation.op !== 'addBranchPart') {
        supplier.adoptions.push(operation);
        continue;
      }
      this.received.push({ supplier, operation });
      for (const message of messagesOf(operation))
        this.receivedBytes += messageLength(message) + MESSAGE_OVERHEAD_BYTES;
    }
    if (this.receivedBytes < STEP_BYTES) this.askForPiece();
  }

  /** Stages what has come, while the next piece is on its way. */
  async step(write: (unit: WriteBatch) => Promise<Outcome<WriteBatchResult>>): Promise<void> {
    const { received } = this;
    this.hasBegun = true;
    this.received = [];
    this.receivedBytes = 0;
    this.askForPiece();
    const outcome = await write(received.map(({ operation }) => this.stagingOf(operation)));
    if (outcome.failure) return this.fail(outcome.failure);
    for (const [index, { supplier, operation }] of received.entries()) {
      const staged = outcome.value[index];
      invariant(staged, 'each staging has a result');
      if (operation.op === 'append') supplier.adoptions.push(adoptionOf(operation, staged));
      else extendBranchPart(supplier.adoptions, operation.branch, operation.part, staged.first);
    }
  }

  fail(failure: Failure): void {
    this.failure = failure;
    this.hasBegun = true;
  }

  private askForPiece(): void {
    const supplier = this.suppliers[this.current];
    if (supplier === undefined || this.failure !== null) return;
    this.isAwaitingPiece = true;
    this.reply(supplier.asker, { failure: null, value: [] });
  }

  private stagingOf(operation: Staged): StoreOperation {
    if (operation.op !== 'append')
      return { op: 'stageBranch', branch: operation.branch, messages: messagesOf(operation) };
    const { destination, lane, messages, origin } = operation;
    if (!origin?.mayBeResent) return { op: 'stage', destination, lane, messages, origin, earlier: [] };
    const key = `${destination}/${origin.producerId}`;
    const staged = this.sequences.get(key) ?? new Set<number>();
    this.sequences.set(key, staged);
    const earlier = origin.sequences.filter((sequence) => staged.has(sequence));
    for (const sequence of origin.sequences) staged.add(sequence);
    return { op: 'stage', destination, lane, messages, origin, earlier };
  }
}

function messagesOf(operation: Staged): readonly Buffer[] {
  return operation.op === 'append' ? operation.messages : operation.part.messages;
}

function adoptionOf(
  { destination, lane, subscriptionQueues, messages, origin }: AppendOperation,
  staged: AppendResult,
): StoreOperation {
  const resent = new Set(staged.resent);
  const lengths = messages.filter((_, index) => !resent.has(index)).map(messageLength);
  return { op: 'appendStaged', destination, lane, subscriptionQueues, origin, staged, lengths };
}

/** A supplier's pieces make one part. */
function extendBranchPart(adoptions: StoreOperation[], branch: number, piece: BranchPart, first: number): void {
  const last = adoptions.pop();
  const before = last?.op === 'addBranchPart' ? last.staged : undefined;
  const count = (before?.count ?? 0) + piece.messages.length;
  const bytes = piece.messages.reduce((sum, { length }) => sum + length, before?.bytes ?? 0);
  const staged = { first: before?.first ?? first, count, bytes };
  adoptions.push({ op: 'addBranchPart', branch, part: { ...piece, messages: [] }, staged });
}
