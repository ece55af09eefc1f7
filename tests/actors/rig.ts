import { ActorSystem } from '../../actors/actor-system.js';
import { OVERFLOW, STORE_THREAD, threadOf, type Address } from '../../actors/system/address.js';
import type { Clock, DiskUsage } from '../../actors/system/context.js';
import type { Mail } from '../../actors/system/mail.js';
import { parseConfiguration } from '../../config/configuration.js';
import type { Failure } from '../../model/errors.js';
import type { Log, LogFields } from '../../model/log.js';
import type { DiskLimit, Settings } from '../../model/settings.js';
import { MemoryOverflow } from '../../storage/memory-overflow.js';
import { MemoryStore } from '../../storage/memory-store.js';
import type { Store } from '../../storage/store.js';
import { addToBatch, packBatch, unpackBatch, type Batch } from '../../workers/mail-codec.js';
import { OverflowStage } from '../../workers/overflow-stage.js';
import { StoreStage } from '../../workers/store-stage.js';
import { Client } from './client.js';

export interface RigOptions {
  shards?: number;
  /** Decides the order in which mail between threads arrives. */
  seed?: number;
  /** Attributes of `<broker>`. */
  attributes?: string;
  /** Children of `<broker>`. */
  elements?: string;
  /** `<policyEntry>` elements. */
  policies?: string;
  store?: Store;
  now?: number;
}

const START_OF_TIME = 1_700_000_000_000;

/** A whole broker on the test's thread: the real actors and store stage, with a virtual clock and no socket. */
export class Rig {
  readonly settings: Settings;
  readonly store: Store;
  readonly logs: { level: string; text: string; fields?: LogFields }[] = [];
  readonly systems: ActorSystem[];
  /** Shared by the shards. */
  readonly overflow = new MemoryOverflow();
  private readonly overflowStage = new OverflowStage(this.overflow, (to, mail) =>
    this.transmit(threadOf(OVERFLOW), to, mail),
  );
  now: number;
  /** While true, the store thread takes no mail, as during a long sync. */
  isStoreHeld = false;
  private readonly stage: StoreStage;
  /** Packed mail on its way, in order for each pair of threads. */
  private readonly rings = new Map<string, Buffer[]>();
  private readonly timers = new Set<{ due: number; action: () => void }>();
  private readonly clients = new Set<Client>();
  private randomState: number;

  private constructor(private readonly options: RigOptions) {
    const { shards = 3, seed = 1, attributes = '', elements = '', policies = '' } = options;
    const policyMap = `<destinationPolicy><policyMap><policyEntries>${policies}</policyEntries></policyMap></destinationPolicy>`;
    const xml = `<broker xmlns="http://activemq.apache.org/schema/core" ${attributes}>${policies && policyMap}${elements}</broker>`;
    this.settings = parseConfiguration(xml, 'rig.xml').settings;
    this.store = options.store ?? new MemoryStore();
    this.randomState = seed;
    this.now = options.now ?? START_OF_TIME;
    const log: Log = (level, text, fields) => this.logs.push({ level, text, fields });
    const clock: Clock = {
      now: () => this.now,
      after: (milliseconds, action) => {
        const timer = { due: this.now + milliseconds, action };
        this.timers.add(timer);
        return { cancel: () => void this.timers.delete(timer) };
      },
    };
    const send = (to: Address, mail: Mail) => this.transmit(STORE_THREAD, to, mail);
    this.stage = new StoreStage(this.store, { ...clock, log, send, exchangeMail: () => {} });
    const { store, overflow } = this;
    const { systemUsage } = this.settings;
    const bytesOf = (limit: DiskLimit) => ('bytes' in limit ? limit.bytes : Infinity);
    const limits = {
      memory: systemUsage.memoryLimitBytes,
      store: bytesOf(systemUsage.store),
      temp: bytesOf(systemUsage.temp),
    };
    const disk: DiskUsage = {
      get storeBytes() {
        return store.liveBytes;
      },
      get tempBytes() {
        return overflow.usedBytes;
      },
      unwrittenBytes: 0,
      isTempFailing: false,
    };
    this.systems = Array.from({ length: shards }, (_, shard) => {
      return new ActorSystem({
        ...clock,
        log,
        shard,
        shardCount: shards,
        settings: this.settings,
        limits,
        disk,
        brokerId: 'ID:rig',
        transmit: (to, mail) => this.transmit(shard, to, mail),
        wake: () => {},
        bytesElsewhere: () => this.memoryBytes - (this.systems[shard]?.memory.bytes ?? 0),
      });
    });
  }

  static async start(options: RigOptions = {}) {
    const rig = new Rig(options);
    let outcome: Failure | null | undefined;
    rig.systems[0]?.recover((failure) => (outcome = failure));
    await rig.settle();
    if (outcome !== null) throw new Error(`the rig did not start: ${outcome?.reason}`);
    return rig;
  }

  get memoryBytes() {
    return this.systems.reduce((sum, system) => sum + system.memory.bytes, 0);
  }

  /** A broker on the same store, as after a kill: what the store had not committed is lost. */
  async restart(changes: RigOptions = {}) {
    return Rig.start({ ...this.options, now: this.now, ...changes, store: this.store });
  }

  /** A client that has not sent its `connect`. Clients go to the shards in turn unless told where. */
  open(shard = this.clients.size % this.systems.length) {
    const system = this.systems[shard];
    if (system === undefined) throw new Error(`there is no shard ${shard}`);
    const client = new Client(this, system, `ID:client:${this.clients.size + 1}`);
    this.clients.add(client);
    return client;
  }

  async connect(clientId?: string, shard?: number) {
    const client = this.open(shard);
    const { connectionId } = client;
    await client.call({ kind: 'connect', clientId: clientId ?? connectionId, connectionId, reconnect: false });
    return client;
  }

  reports() {
    return this.systems.flatMap((system) => system.reports());
  }

  /** A whole number below `bound`, from the seed. */
  random(bound: number) {
    this.randomState = (Math.imul(this.randomState, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((this.randomState / 2 ** 32) * bound);
  }

  /** Does one of the things that could happen next, and says whether there was any. Time stands still. */
  async step() {
    const choices: (() => unknown)[] = [];
    for (const system of this.systems) if (system.hasWork) choices.push(() => system.runTurn());
    for (const client of this.clients) if (client.owesDrain) choices.push(() => client.drain());
    for (const [pair, ring] of this.rings) {
      if (!(this.isStoreHeld && pair.endsWith(`>${STORE_THREAD}`))) choices.push(() => this.arrive(pair, ring));
    }
    const timer = this.nextTimer();
    if (timer && timer.due <= this.now) choices.push(() => this.timers.delete(timer) && timer.action());
    choices[this.random(choices.length)]?.();
    await this.stage.run();
    await this.overflowStage.answered;
    return choices.length > 0;
  }

  /** Runs until nothing more can happen without time passing. */
  async settle() {
    while (await this.step());
  }

  async advance(milliseconds: number) {
    const end = this.now + milliseconds;
    await this.settle();
    for (let timer = this.nextTimer(); timer && timer.due <= end; timer = this.nextTimer()) {
      this.now = Math.max(this.now, timer.due);
      await this.settle();
    }
    this.now = end;
  }

  private nextTimer() {
    let next;
    for (const timer of this.timers) if (next === undefined || timer.due < next.due) next = timer;
    return next;
  }

  private transmit(from: number, to: Address, mail: Mail) {
    if (to === OVERFLOW) return this.overflowStage.receive(mail);
    const batch: Batch = [];
    addToBatch(batch, to, mail);
    const pair = `${from}>${threadOf(to)}`;
    const ring = this.rings.get(pair) ?? [];
    this.rings.set(pair, ring);
    ring.push(Buffer.from(packBatch(batch)));
  }

  private arrive(pair: string, ring: Buffer[]) {
    for (const record of ring.splice(0, 1 + this.random(ring.length))) {
      unpackBatch(record, (to, mail) => {
        if (threadOf(to) === STORE_THREAD) this.stage.receive(mail);
        else this.systems[threadOf(to)]?.send(to, mail);
      });
    }
    if (ring.length === 0) this.rings.delete(pair);
  }
}
