import type { Destination } from '../../model/destination.js';
import type { Actor } from '../system/actor.js';
import type { Timer } from '../system/context.js';
import type { Request } from '../system/mail.js';

/** Room may be freed on another shard, which tells nobody, so a destination looks again this often. */
const RECHECK_MS = 10;
/** A producer that runs along the limit is parked over and over; the log hears of it this seldom. */
const LOG_INTERVAL_MS = 30_000;

/** Sends that wait for memory, first in first out. Each keeps its connection's credit, which bounds them. */
export class Parking {
  private parked: Request<'send'>[] = [];
  private timer: Timer | null = null;
  private loggedAt = -Infinity;

  constructor(
    private readonly actor: Actor,
    private readonly destination: Destination,
    private readonly admit: (send: Request<'send'>) => void,
  ) {}

  get mustWait(): boolean {
    return this.parked.length > 0 || this.actor.context.memory.isFull;
  }

  park(send: Request<'send'>): void {
    const { context } = this.actor;
    this.parked.push(send);
    context.send(send.from, { kind: 'parked', token: send.token });
    this.timer ??= context.after(RECHECK_MS, () => this.recheck());
    if (context.now() - this.loggedAt < LOG_INTERVAL_MS) return;
    this.loggedAt = context.now();
    context.log('warn', "A producer waits because the broker's memory limit is reached", {
      destination: this.destination,
      clientId: send.clientId,
      limitBytes: context.settings.memoryLimitBytes,
    });
  }

  remove(isUnwanted: (send: Request<'send'>) => boolean): Request<'send'>[] {
    const removed = this.parked.filter(isUnwanted);
    this.parked = this.parked.filter((send) => !isUnwanted(send));
    return removed;
  }

  private recheck(): void {
    const { context } = this.actor;
    while (!context.memory.isFull) {
      const send = this.parked.shift();
      if (send === undefined) break;
      this.admit(send);
    }
    this.timer = this.parked.length > 0 ? context.after(RECHECK_MS, () => this.recheck()) : null;
  }
}
