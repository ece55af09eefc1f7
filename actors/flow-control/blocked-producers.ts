import type { Destination } from '../../model/destination/destination.js';
import type { Timer } from '../../model/support/clock.js';
import type { Address } from '../system/address.js';
import type { Context } from '../system/context.js';
import type { Request } from '../system/mail.js';
import type { BlockedProducer } from '../system/reports.js';
import { describeReachedLimit, type ReachedLimit } from './admission.js';

/** A producer near a limit is blocked again and again, so it counts as resumed only after this long without a block. */
const RESUMED_AFTER_MS = 1000;
/** A refused producer that has not sent again is forgotten after this long. */
const FORGET_AFTER_MS = 60_000;

interface BlockedState {
  report: BlockedProducer;
  readonly connection: Address;
  /** The delivery mode of the last send that reached a limit. */
  readonly persistent: boolean;
  /** The number of the producer's sends that are blocked. */
  waitingSends: number;
  lastLimitedAt: number;
  /** One of the producer's sends has been admitted since it last reached a limit. */
  wasAdmitted: boolean;
}

/** Tracks which producers a destination blocks, and why. Logs once when blocking begins and once when it ends. */
export class BlockedProducers {
  private readonly states = new Map<string, BlockedState>();
  private timer: Timer | null = null;

  constructor(
    private readonly context: Context,
    private readonly destination: Destination,
  ) {}

  get isEmpty(): boolean {
    return this.states.size === 0;
  }

  /** Reports the producers that are blocked or whose last send was refused. The limit can change while a send waits. */
  reports(currentLimit: (persistent: boolean) => ReachedLimit | null): BlockedProducer[] {
    if (this.states.size === 0) return [];
    return [...this.states.values()].flatMap(({ report, waitingSends, persistent, wasAdmitted }) => {
      // The sends of one delivery mode may have been admitted while those of the other mode still wait.
      if (waitingSends > 0) return { ...report, ...(currentLimit(persistent) ?? currentLimit(!persistent)) };
      return report.isRefused && !wasAdmitted ? report : [];
    });
  }

  blocked(send: Request<'send'>, reached: ReachedLimit): void {
    for (const state of this.recordLimitReached(send, reached, false)) state.waitingSends++;
  }

  refused(send: Request<'send'>, reached: ReachedLimit): void {
    this.recordLimitReached(send, reached, true);
  }

  unblocked(send: Request<'send'>): void {
    for (const state of this.statesOf(send)) {
      state.waitingSends--;
      state.lastLimitedAt = this.context.now();
    }
  }

  admitted(send: Request<'send'>): void {
    if (this.states.size > 0) for (const state of this.statesOf(send)) state.wasAdmitted = true;
  }

  /** Forgets the producers of a closed connection, or all producers if `connection` is null. */
  gone(connection: Address | null): void {
    for (const state of this.states.values()) {
      if (connection === null || state.connection === connection) this.end(state, 'A blocked producer has gone');
    }
  }

  private recordLimitReached(send: Request<'send'>, reached: ReachedLimit, isRefused: boolean): BlockedState[] {
    const now = this.context.now();
    const persistent = send.messages[0]?.persistent === true;
    this.timer ??= this.context.after(RESUMED_AFTER_MS, () => this.review());
    return producersOf(send).flatMap((producerId) => {
      const known = this.states.get(producerId);
      // Blocked sends are bounded, but a client may create a new producer for each refused send.
      if (isRefused && known === undefined && this.states.size >= this.context.bounds.refusedProducers) return [];
      const report = {
        producerId,
        clientId: send.sender.clientId,
        ...reached,
        isRefused,
        since: known?.report.since ?? now,
      };
      const state = {
        waitingSends: 0,
        ...known,
        report,
        connection: send.from,
        persistent,
        lastLimitedAt: now,
        wasAdmitted: false,
      };
      this.states.set(producerId, state);
      if (known === undefined) {
        const text = `A producer is ${isRefused ? 'refused' : 'blocked'}: ${describeReachedLimit(reached)}`;
        this.context.log('warn', text, this.fieldsOf(report));
      }
      return state;
    });
  }

  private review(): void {
    const now = this.context.now();
    for (const state of this.states.values()) {
      if (state.waitingSends > 0 || now - state.lastLimitedAt < RESUMED_AFTER_MS) continue;
      if (state.wasAdmitted) this.end(state, 'A producer has resumed');
      else if (!state.report.isRefused) this.end(state, 'A blocked producer has withdrawn its sends');
      else if (now - state.lastLimitedAt >= FORGET_AFTER_MS) this.end(state, 'A refused producer has stopped sending');
    }
    this.timer = this.states.size > 0 ? this.context.after(RESUMED_AFTER_MS, () => this.review()) : null;
  }

  private end({ report, lastLimitedAt, waitingSends, wasAdmitted }: BlockedState, text: string): void {
    this.states.delete(report.producerId);
    const until = waitingSends === 0 && wasAdmitted ? lastLimitedAt : this.context.now();
    this.context.log('info', text, { ...this.fieldsOf(report), blockedMs: until - report.since });
  }

  private statesOf(send: Request<'send'>): BlockedState[] {
    return producersOf(send).flatMap((producerId) => this.states.get(producerId) ?? []);
  }

  private fieldsOf({ producerId, clientId, limit }: BlockedProducer): Record<string, string> {
    return { destination: this.destination, producerId, clientId, limit };
  }
}

export function producersOf({ messages }: Request<'send'>): string[] {
  return [...new Set(messages.map((message) => message.envelope.producerId))];
}
