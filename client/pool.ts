import type { Connection, Pool } from './api/connection.js';
import type { PoolOptions, WaitOptions } from './api/options.js';
import type { Timer } from './clock.js';
import { ConnectionHandle } from './connection.js';
import { closedError } from './errors.js';
import { checkOptions, invalidOption } from './options/checks.js';
import { settingsOf, type ConnectionSettings } from './options/settings.js';
import { POOL_CHECKS, WAIT_CHECKS } from './options/option-checks.js';
import { parseUrl, type BrokerUrl } from './options/url.js';
import { ProducerPool } from './sending/producer-pool.js';
import { DONE, ignore, withTimeout } from './promises.js';
import { BrokerConnection } from './wire/broker-connection.js';

const DEFAULT_IDLE_TIMEOUT_MS = 30_000;

interface PoolEntry {
  readonly channel: BrokerConnection;
  readonly producers: ProducerPool;
  readonly opened: Promise<void>;
  /** Those who hold a share of it, or wait for one. */
  users: number;
  idleTimer: Timer | null;
}

/** Connections are opened when they are needed, and replaced when they are lost. */
export function createPool(url: string, options: PoolOptions = {}): Pool {
  checkOptions(options, POOL_CHECKS, 'createPool()');
  const { maxConnections = 1, idleTimeout = DEFAULT_IDLE_TIMEOUT_MS, ...rest } = options;
  const parsed = parseUrl(url);
  const settings = settingsOf(...parsed.levels, rest);
  if (settings.clientId !== undefined && maxConnections > 1) {
    throw invalidOption('Only one connection can have a clientId, so maxConnections must be 1');
  }
  return new ConnectionPool(parsed, settings, maxConnections, idleTimeout);
}

class ConnectionPool implements Pool {
  readonly #url: BrokerUrl;
  readonly #settings: ConnectionSettings;
  readonly #maxConnections: number;
  readonly #idleTimeout: number;
  readonly #members = new Set<PoolEntry>();
  readonly #shares = new Set<Connection>();
  /** Resolves when those that have left the pool have closed, and so given up their client id. */
  #retired: Promise<unknown> = DONE;
  #closing: Promise<void> | undefined;

  constructor(url: BrokerUrl, settings: ConnectionSettings, maxConnections: number, idleTimeout: number) {
    this.#url = url;
    this.#settings = settings;
    this.#maxConnections = maxConnections;
    this.#idleTimeout = idleTimeout;
  }

  async acquire(options: WaitOptions = {}): Promise<Connection> {
    checkOptions(options, WAIT_CHECKS, 'acquire()');
    options.signal?.throwIfAborted();
    if (this.#closing) throw closedError('pool');
    const member = this.#choose();
    member.users++;
    member.idleTimer?.cancel();
    try {
      await withTimeout(member.channel.clock, options, 'No broker was reached', member.opened);
      if (this.#closing !== undefined) throw closedError('pool');
    } catch (error) {
      this.#leave(member);
      throw error;
    }
    const share = new ConnectionHandle(member.channel, member.producers, () => {
      this.#shares.delete(share);
      this.#leave(member);
      return DONE;
    });
    this.#shares.add(share);
    return share;
  }

  close(): Promise<void> {
    if (this.#closing) return this.#closing.catch(ignore);
    return (this.#closing = this.#finish());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #finish(): Promise<void> {
    const outcomes = await Promise.allSettled(Array.from(this.#shares, (share) => share.close()));
    for (const member of this.#members) this.#retire(member);
    await this.#retired;
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
  }

  /** The one with the fewest users, or a new one if all have some and there may be more. */
  #choose(): PoolEntry {
    let best: PoolEntry | undefined;
    for (const member of this.#members) if (member.users < (best?.users ?? Infinity)) best = member;
    if (best !== undefined && (best.users === 0 || this.#members.size >= this.#maxConnections)) return best;

    const channel = new BrokerConnection(this.#url, this.#settings);
    const opened = (this.#settings.clientId === undefined ? DONE : this.#retired).then(() => channel.open());
    const member: PoolEntry = { channel, producers: new ProducerPool(channel), opened, users: 0, idleTimer: null };
    this.#members.add(member);
    opened.catch(() => this.#retire(member));
    channel.listeners.add({ ended: () => this.#retire(member) });
    return member;
  }

  #leave(member: PoolEntry): void {
    if (--member.users > 0 || this.#idleTimeout === 0 || !this.#members.has(member)) return;
    member.idleTimer = member.channel.clock.after(this.#idleTimeout, () => this.#retire(member));
  }

  #retire(member: PoolEntry): void {
    if (!this.#members.delete(member)) return;
    member.idleTimer?.cancel();
    this.#retired = Promise.all([this.#retired, member.channel.close(this.#settings.closeTimeout)]).then(ignore);
  }
}
