import { createHmac, randomFillSync } from 'node:crypto';
import { isIPv6 } from 'node:net';

/** What a wrong password adds to the debt of its user name at its address. */
const FAILURE_COST_MS = 1000;
/** What it adds to the debts of the address and of the user name by themselves, which more people share. */
const SHARED_FAILURE_COST_MS = 100;
/** A debt runs down with time. Up to this much delays nobody, which leaves room for slips of the finger. */
const FREE_DEBT_MS = 4000;
/** A login that would have to wait longer is turned away with no verdict. */
export const MAX_LOGIN_DELAY_MS = 10_000;
export const TOO_MANY_FAILURES = 'Too many logins have failed from this address or for this user; try again later';

const SLOTS = 65_536;
const SECRET_BYTES = 32;

export interface LoginAttempt {
  /** The client's, without its port. */
  readonly address: string;
  readonly userName: string | null;
  readonly password: string | null;
  readonly isPasswordCorrect: boolean;
}

interface Key {
  readonly slot: number;
  /** Tells the keys of one slot apart. Never 0, which marks an empty slot. */
  readonly tag: number;
}

/** The state of a throttle. Throttles on several threads that are given the same one act as one. */
export function createLoginTable(): SharedArrayBuffer {
  const slotBytes = BigInt64Array.BYTES_PER_ELEMENT + 2 * Int32Array.BYTES_PER_ELEMENT;
  const table = new SharedArrayBuffer(SECRET_BYTES + SLOTS * slotBytes);
  randomFillSync(new Uint8Array(table, 0, SECRET_BYTES));
  return table;
}

/** Unlike `performance.now`, it has one origin on all threads; unlike `Date.now`, it is never set back. */
function monotonicNow(): number {
  return Number(process.hrtime.bigint() / 1_000_000n);
}

/**
 * Bounds the rate at which passwords can be guessed, with leaky buckets in a table of fixed size. The table is indexed
 * by a keyed hash, so that nobody can aim at another's bucket, and a full table forgets no debt.
 *
 * A right password waits exactly as long as a wrong one would. Otherwise a guesser would take a moment's silence for a
 * refusal, and try again on another connection.
 */
export class LoginThrottle {
  private readonly secret: Uint8Array;
  /** When each bucket's debt will have run down. */
  private readonly clearAt: BigInt64Array;
  /** The tags of addresses with user names that have logged in, and of wrong passwords that have been tried. */
  private readonly successes: Int32Array;
  private readonly failures: Int32Array;

  constructor(
    table: SharedArrayBuffer = createLoginTable(),
    private readonly now: () => number = monotonicNow,
  ) {
    this.secret = new Uint8Array(table, 0, SECRET_BYTES).slice();
    this.clearAt = new BigInt64Array(table, SECRET_BYTES, SLOTS);
    this.successes = new Int32Array(table, SECRET_BYTES + this.clearAt.byteLength, SLOTS);
    this.failures = new Int32Array(table, this.successes.byteOffset + this.successes.byteLength, SLOTS);
  }

  /** The milliseconds for which the client must learn nothing of the outcome. Null if it must never learn it. */
  delayOf({ address, userName, password, isPasswordCorrect }: LoginAttempt): number | null {
    const network = networkOf(address);
    const client = this.keyOf('client', network, userName);
    const guess = this.keyOf('guess', network, userName, password);
    // A program that keeps trying an old password learns nothing new, so it holds up only itself.
    const isRepeat = !isPasswordCorrect && has(this.failures, guess);
    const costs = new Map([[isRepeat ? guess : client, FAILURE_COST_MS]]);
    // Whoever has logged in from here before is not held up by guesses at other names, or from other addresses.
    if (!isRepeat && !has(this.successes, client)) {
      costs.set(this.keyOf('address', network), SHARED_FAILURE_COST_MS);
      costs.set(this.keyOf('user', userName), SHARED_FAILURE_COST_MS);
    }

    const now = this.now();
    const debts = Array.from(costs.keys(), ({ slot }) => Number(Atomics.load(this.clearAt, slot)) - now);
    const delay = Math.max(0, Math.max(...debts) - FREE_DEBT_MS);
    if (delay > MAX_LOGIN_DELAY_MS) return null;
    if (isPasswordCorrect) {
      Atomics.store(this.successes, client.slot, client.tag);
    } else {
      Atomics.store(this.failures, guess.slot, guess.tag);
      for (const [{ slot }, cost] of costs) this.charge(slot, cost, now);
    }
    return delay;
  }

  /** It takes no lock, since a worker may be ended at any point. */
  private charge(slot: number, cost: number, now: number): void {
    for (;;) {
      const before = Atomics.load(this.clearAt, slot);
      const after = BigInt(Math.max(Number(before), now) + cost);
      if (Atomics.compareExchange(this.clearAt, slot, before, after) === before) return;
    }
  }

  private keyOf(...parts: (string | null)[]): Key {
    const hash = createHmac('sha256', this.secret).update(JSON.stringify(parts)).digest();
    return { slot: hash.readUInt32LE(0) % SLOTS, tag: hash.readInt32LE(4) | 1 };
  }
}

function has(tags: Int32Array, { slot, tag }: Key): boolean {
  return Atomics.load(tags, slot) === tag;
}

/** One IPv6 machine may use any address of its /64, so those count as one. Takes addresses as sockets give them. */
function networkOf(address: string): string {
  if (!isIPv6(address) || address.includes('.')) return address.replace(/^::ffff:/, '');
  const [head = [], tail = []] = address.split('::').map((half) => half.split(':').filter((group) => group !== ''));
  const zeros = Array.from({ length: 8 - head.length - tail.length }, () => '0');
  return [...head, ...zeros, ...tail].slice(0, 4).join(':');
}
