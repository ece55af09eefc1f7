import { createHmac, randomFillSync } from 'node:crypto';
import { isIPv6 } from 'node:net';

/** The debt that a wrong password adds for the pair of its user name and address. */
const FAILURE_COST_MS = 1000;
/** The debt that a wrong password adds for the address alone and the user name alone, which more people share. */
const SHARED_FAILURE_COST_MS = 100;
/** Debt decreases with time. Up to this much causes no delay, which allows for typing mistakes. */
const FREE_DEBT_MS = 4000;
/** A client whose login would have to wait longer is disconnected without a result. */
export const MAX_LOGIN_DELAY_MS = 10_000;
export const TOO_MANY_FAILURES = 'Too many logins have failed from this address or for this user; try again later';

const SLOTS = 65_536;
const SECRET_BYTES = 32;

export interface LoginAttempt {
  /** The client's address, without its port. */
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

/** Creates a throttle's state. Throttles on several threads that share a table act as a single throttle. */
export function createLoginTable(): SharedArrayBuffer {
  const slotBytes = BigInt64Array.BYTES_PER_ELEMENT + 2 * Int32Array.BYTES_PER_ELEMENT;
  const table = new SharedArrayBuffer(SECRET_BYTES + SLOTS * slotBytes);
  randomFillSync(new Uint8Array(table, 0, SECRET_BYTES));
  return table;
}

/** This clock has the same origin on all threads, unlike `performance.now`, and never goes back, unlike `Date.now`. */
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

  /** The milliseconds by which to delay the login's result, or null if the client must get no result. */
  delayOf({ address, userName, password, isPasswordCorrect }: LoginAttempt): number | null {
    const network = networkOf(address);
    const client = this.keyOf('client', network, userName);
    const guess = this.keyOf('guess', network, userName, password);
    // A program that retries the same wrong password learns nothing new, so it delays only itself.
    const isRepeat = !isPasswordCorrect && has(this.failures, guess);
    const costs = new Map([[isRepeat ? guess : client, FAILURE_COST_MS]]);
    // A user who has logged in from this address is not delayed by guesses at other names or from other addresses.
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

  /** Uses compare-and-exchange instead of a lock, since a worker may be terminated at any point. */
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
