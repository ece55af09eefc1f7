import type { Destination } from '../../model/destination.js';
import type { Failure } from '../../model/errors.js';
import { Message, MESSAGE_OVERHEAD_BYTES } from '../../model/message.js';
import type { SpoolPage } from '../../model/overflow-operations.js';
import type { Page, StoreId } from '../../model/store-operations.js';
import type { Actor } from '../system/actor.js';
import { OVERFLOW, STORE } from '../system/address.js';
import type { Outcome } from '../system/mail.js';
import { Entry } from './entry.js';
import { Spool } from './spool.js';

const RETRY_MS = 5000;

/** Gets every message on disk from the first key asked for through the key `through`. The `damaged` ones are not loaded. */
export type PageTaker = (entries: Entry[], through: number, damaged: Entry[]) => void;

/** A `page` is for the cache. `one` message is for its asker alone. */
export type Amount = 'page' | 'one';

/** Fetches one backlog's messages from the store and from its overflow files. A read that fails is tried again. */
export class Pager {
  /** How many reads are under way. */
  reading = 0;
  /** Of the last read, while that waits to be tried again. */
  failure: Failure | null = null;
  private isStopped = false;

  constructor(
    private readonly actor: Actor,
    private readonly destination: Destination,
    private readonly id: StoreId,
    private readonly pageBytes: number,
    /** Called after each page has been handed over, with its bytes and the overhead of each message, and after a failure. */
    private readonly onLoaded: (bytes: number) => void,
  ) {}

  openSpool(onRemoved: (positions: readonly number[]) => void): Spool {
    return new Spool(this.actor, onRemoved);
  }

  readStored(lane: number, from: number, to: number, amount: Amount, take: PageTaker): void {
    const page = { backlog: this.id, lane, from, to, ...this.pageSize(amount) };
    this.persevere(
      amount,
      (then) => this.actor.ask(STORE, { kind: 'read', page }, then),
      ({ positions, redeliveries, messages, damaged, through }: Page) => {
        const entries = messages.map((packed, index) => {
          const entry = Entry.stored(Message.fromPacked(packed), lane, positions[index] ?? 0);
          entry.redeliveries = redeliveries[index] ?? 0;
          return entry;
        });
        take(
          entries,
          through,
          damaged.map(({ position, bytes }) => Entry.stored(null, lane, position, bytes)),
        );
      },
    );
  }

  readSpilled(spool: Spool, lane: number, from: number, to: number, amount: Amount, take: PageTaker): void {
    spool.flush();
    const page = { spool: spool.id, from, to, ...this.pageSize(amount) };
    this.persevere(
      amount,
      (then) => this.actor.ask(OVERFLOW, { kind: 'readSpool', page }, then),
      ({ positions, marks, messages, damaged, through }: SpoolPage) => {
        const entryOf = (message: Message | null, mark = 0, position = 0): Entry => {
          const entry = Entry.transient(message, lane, mark, position);
          entry.isSpilled = true;
          return entry;
        };
        const entries = messages.map((packed, index) =>
          entryOf(Message.fromPacked(packed), marks[index], positions[index]),
        );
        take(
          entries,
          through,
          damaged.map((position) => entryOf(null, 0, position)),
        );
      },
    );
  }

  stop(): void {
    this.isStopped = true;
  }

  private pageSize(amount: Amount): { maxMessages: number; maxBytes: number } {
    const maxMessages = amount === 'one' ? 1 : Math.ceil(this.pageBytes / MESSAGE_OVERHEAD_BYTES);
    return { maxMessages, maxBytes: this.pageBytes };
  }

  private persevere<Loaded extends Page | SpoolPage>(
    amount: Amount,
    read: (then: (outcome: Outcome<Loaded>) => void) => void,
    use: (page: Loaded) => void,
  ): void {
    const { context } = this.actor;
    this.reading++;
    read((outcome) => {
      this.reading--;
      if (this.isStopped) return;
      this.failure = outcome.failure;
      if (outcome.failure === null) {
        use(outcome.value);
        const cached = amount === 'page' ? outcome.value.messages : [];
        return this.onLoaded(cached.reduce((sum, { length }) => sum + length + MESSAGE_OVERHEAD_BYTES, 0));
      }
      context.log('error', outcome.failure.reason, { destination: this.destination });
      context.after(RETRY_MS, () => {
        if (!this.isStopped) this.persevere(amount, read, use);
      });
      this.onLoaded(0);
    });
  }
}
