import type { Actor } from '../system/actor.js';
import type { Timer } from '../system/context.js';
import type { Request } from '../system/mail.js';
import { SequenceList } from '../system/sequence-list.js';
import { BUSY, noRoom, obstacleTo, patienceOf, type Obstacle, type Occupancy } from './admission.js';
import { BlockedProducers } from './blocked-producers.js';

/** Room may be freed on another shard, which tells nobody, so a destination looks again this often. */
const RECHECK_MS = 10;

interface Waiter {
  readonly number: number;
  readonly send: Request<'send'>;
  /** When it first met a limit; null while it has only waited for work in progress. */
  blockedAt: number | null;
}

/** Decides for each send whether it is admitted, waits or is refused. Those that wait are bounded by their connections. */
export class Parking {
  readonly blocked: BlockedProducers;
  /** Admitted, and still on its way to the store or to subscribers. */
  bytesInTransit = 0;
  /** Each delivery mode meets its own limits, so each has its own line. */
  private readonly persistent = new SequenceList<Waiter>();
  private readonly transient = new SequenceList<Waiter>();
  /** For each line, the number of the last waiter that has been told that it is blocked. */
  private readonly lastBlocked = new Map<SequenceList<Waiter>, number>();
  private lastNumber = 0;
  private timer: Timer | null = null;

  constructor(
    private readonly actor: Actor,
    private readonly occupancy: Occupancy,
    private readonly admit: (send: Request<'send'>) => void,
  ) {
    this.blocked = new BlockedProducers(actor.context, occupancy.destination);
  }

  /** The messages of one send have one delivery mode. */
  offer(send: Request<'send'>): void {
    const line = send.messages[0]?.persistent ? this.persistent : this.transient;
    const obstacle = this.obstacleTo(send, line);
    if (obstacle === null && line.size === 0) return this.pass(send);
    line.push(++this.lastNumber, { number: this.lastNumber, send, blockedAt: null });
    this.recheckSoon();
  }

  /** To be called when room may have been freed here, which spares a waiting send the timer. */
  recheckSoon(): void {
    if (this.persistent.size + this.transient.size > 0) this.actor.context.flushLater(this);
  }

  flush(): void {
    this.advance(this.persistent);
    this.advance(this.transient);
    if (this.persistent.size + this.transient.size === 0) return;
    this.timer ??= this.actor.context.after(RECHECK_MS, () => {
      this.timer = null;
      this.recheckSoon();
    });
  }

  remove(isUnwanted: (send: Request<'send'>) => boolean): Request<'send'>[] {
    return [this.persistent, this.transient].flatMap((line) =>
      line.values().flatMap((waiter) => (isUnwanted(waiter.send) ? this.leave(line, waiter) : [])),
    );
  }

  private advance(line: SequenceList<Waiter>): void {
    const { actor, occupancy } = this;
    const now = actor.context.now();
    for (let waiter = line.first; waiter; waiter = line.first) {
      const obstacle = this.obstacleTo(waiter.send, line);
      if (obstacle === BUSY) return;
      if (obstacle === null) {
        this.pass(this.leave(line, waiter));
      } else if (now - (waiter.blockedAt ?? now) >= patienceOf(occupancy.policy, actor.context)) {
        this.blocked.refused(this.leave(line, waiter), obstacle);
        actor.conclude(waiter.send, noRoom(occupancy.destination, obstacle));
      } else {
        return this.block(line, obstacle, now);
      }
    }
  }

  /** All behind a blocked send are blocked too. Those that know it already are at the front. */
  private block(line: SequenceList<Waiter>, obstacle: Obstacle, now: number): void {
    const unaware = line.between((this.lastBlocked.get(line) ?? 0) + 1, Infinity);
    this.lastBlocked.set(line, this.lastNumber);
    for (const waiter of unaware) {
      waiter.blockedAt = now;
      this.blocked.parked(waiter.send, obstacle);
      this.actor.context.send(waiter.send.from, { kind: 'parked', token: waiter.send.token });
    }
  }

  private obstacleTo({ messages }: Request<'send'>, line: SequenceList<Waiter>): Obstacle | typeof BUSY | null {
    const { context } = this.actor;
    const obstacle = obstacleTo(line === this.persistent, this.occupancy, this.bytesInTransit, context);
    // What has expired needs no room.
    return obstacle !== null && messages.every((message) => message.hasExpired(context.now())) ? null : obstacle;
  }

  private leave(line: SequenceList<Waiter>, { number, send, blockedAt }: Waiter): Request<'send'> {
    line.remove(number);
    if (blockedAt !== null) this.blocked.unparked(send);
    return send;
  }

  private pass(send: Request<'send'>): void {
    this.blocked.admitted(send);
    this.admit(send);
  }
}
