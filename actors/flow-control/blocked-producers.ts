import type { Destination } from '../../model/destination/destination.js';
import type { Address } from '../system/address.js';
import type { Timer } from '../../model/support/clock.js';
import type { Context } from '../system/context.js';
import type { Request } from '../system/mail.js';
import type { BlockedProducer } from '../system/reports.js';
import { describeReachedLimit, type ReachedLimit } from './admission.js';

/** A producer that runs along a limit meets it over and over. It has resumed once it has not done so for this long. */
const CALM_MS = 1000;
/** One that was refused and has not sent again is forgotten after this long. */
const SILENCE_MS = 60_000;

interface BlockedState {
  report: BlockedProducer;
  readonly connection: Address;
  /** The delivery mode of the send that last met a limit. */
  readonly persistent: boolean;
  /** How many of its sends are parked. */
  blocked: number;
  lastMetAt: number;
  /** A send of it has been admitted since it last met the limit. */
  hasPassed: boolean;
}

/** Which producers one destination holds back, and why. The log hears once when that begins and once when it ends. */
export class BlockedProducers {
  private readonly spells = new Map<string, BlockedState>();
  private timer: Timer | null = null;

  constructor(
    private readonly context: Context,
    private readonly destination: Destination,
  ) {}

  get isEmpty(): boolean {
    return this.spells.size === 0;
  }

  /** Those that wait now, or whose last send was refused. What holds a send back can change while it waits. */
  reports(presentObstacle: (persistent: boolean) => ReachedLimit | null): BlockedProducer[] {
    if (this.spells.size === 0) return [];
    return [...this.spells.values()].flatMap(({ report, blocked, persistent, hasPassed }) => {
      // Its sends of one delivery mode may have passed, and left those of the other.
      if (blocked > 0) return { ...report, ...(presentObstacle(persistent) ?? presentObstacle(!persistent)) };
      return report.isRefused && !hasPassed ? report : [];
    });
  }

  blocked(send: Request<'send'>, obstacle: ReachedLimit): void {
    for (const spell of this.meet(send, obstacle, false)) spell.blocked++;
  }

  refused(send: Request<'send'>, obstacle: ReachedLimit): void {
    this.meet(send, obstacle, true);
  }

  unblocked(send: Request<'send'>): void {
    for (const spell of this.spellsOf(send)) {
      spell.blocked--;
      spell.lastMetAt = this.context.now();
    }
  }

  admitted(send: Request<'send'>): void {
    if (this.spells.size > 0) for (const spell of this.spellsOf(send)) spell.hasPassed = true;
  }

  /** `connection` is null when it is the destination that goes. */
  gone(connection: Address | null): void {
    for (const spell of this.spells.values()) {
      if (connection === null || spell.connection === connection) this.end(spell, 'A blocked producer has gone');
    }
  }

  private meet(send: Request<'send'>, obstacle: ReachedLimit, isRefused: boolean): BlockedState[] {
    const now = this.context.now();
    const persistent = send.messages[0]?.persistent === true;
    this.timer ??= this.context.after(CALM_MS, () => this.review());
    return producersOf(send).flatMap((producerId) => {
      const known = this.spells.get(producerId);
      // Parked sends have a bound, but a client may make a producer for each send that is refused.
      if (isRefused && known === undefined && this.spells.size >= this.context.bounds.refusedProducers) return [];
      const report = {
        producerId,
        clientId: send.sender.clientId,
        ...obstacle,
        isRefused,
        since: known?.report.since ?? now,
      };
      const spell = {
        blocked: 0,
        ...known,
        report,
        connection: send.from,
        persistent,
        lastMetAt: now,
        hasPassed: false,
      };
      this.spells.set(producerId, spell);
      if (known === undefined) {
        const text = `A producer is ${isRefused ? 'refused' : 'blocked'}: ${describeReachedLimit(obstacle)}`;
        this.context.log('warn', text, this.fieldsOf(report));
      }
      return spell;
    });
  }

  private review(): void {
    const now = this.context.now();
    for (const spell of this.spells.values()) {
      if (spell.blocked > 0 || now - spell.lastMetAt < CALM_MS) continue;
      if (spell.hasPassed) this.end(spell, 'A producer has resumed');
      else if (!spell.report.isRefused) this.end(spell, 'A blocked producer has withdrawn its sends');
      else if (now - spell.lastMetAt >= SILENCE_MS) this.end(spell, 'A refused producer has stopped sending');
    }
    this.timer = this.spells.size > 0 ? this.context.after(CALM_MS, () => this.review()) : null;
  }

  private end({ report, lastMetAt, blocked, hasPassed }: BlockedState, text: string): void {
    this.spells.delete(report.producerId);
    const until = blocked === 0 && hasPassed ? lastMetAt : this.context.now();
    this.context.log('info', text, { ...this.fieldsOf(report), blockedMs: until - report.since });
  }

  private spellsOf(send: Request<'send'>): BlockedState[] {
    return producersOf(send).flatMap((producerId) => this.spells.get(producerId) ?? []);
  }

  private fieldsOf({ producerId, clientId, limit }: BlockedProducer): Record<string, string> {
    return { destination: this.destination, producerId, clientId, limit };
  }
}

export function producersOf({ messages }: Request<'send'>): string[] {
  return [...new Set(messages.map((message) => message.envelope.producerId))];
}
