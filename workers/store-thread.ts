import { setImmediate as nextTurn } from 'node:timers/promises';
import { workerData, type MessagePort } from 'node:worker_threads';
import { STORE_THREAD } from '../actors/system/address.js';
import { invariant, RefusedError, StartupError, type Failure } from '../model/errors.js';
import type { Log } from '../model/log.js';
import type { StageView, SyncView, ThreadView } from '../model/thread-views.js';
import { MemoryStore } from '../storage/memory-store.js';
import type { Store } from '../storage/store.js';
import { logTo, serve } from './control.js';
import { DiskWatch } from './disk-watch.js';
import type { Fabric } from './fabric.js';
import { PostOffice } from './post-office.js';
import { realClock } from './real-clock.js';
import { passExitGate, type ExitGate } from './store-exit-gate.js';
import { StoreStage } from './store-stage.js';
import { StoreTerms, type SharedStore } from './store-terms.js';
import { SyncMeter, ThreadMeter } from './thread-meter.js';
import { UsageGauges } from './usage-gauges.js';

const NO_FILES: Failure = {
  code: 'unsupported',
  reason:
    'This broker has no store in files. One in PostgreSQL is backed up with pg_dump, and one in memory not at all',
};

export interface StoreThreadData {
  readonly control: MessagePort;
  readonly logs: MessagePort;
  readonly exitGate: ExitGate;
}

export interface StoreReport {
  readonly liveBytes: number;
  readonly stages: readonly StageView[];
}

/** The thread that alone writes the store. It outlives the shards, and serves one run of them at a time. */
export class StoreThread {
  private store: Store | null = null;
  private run: { readonly stage: StoreStage; readonly post: PostOffice; readonly exchangeMail: () => void } | null =
    null;
  private diskWatch: DiskWatch | null = null;
  private readonly meter = new ThreadMeter('store', 'store');
  private readonly syncs = new SyncMeter();
  private readonly terms: StoreTerms;

  constructor(
    private readonly log: Log,
    private readonly exitGate: ExitGate,
  ) {
    this.terms = new StoreTerms(log);
  }

  /** A null folder gives a store in memory. Returns what the operator has to put right, if anything. */
  async open(folder: string | null): Promise<string | null> {
    try {
      if (folder === null) {
        this.store = new MemoryStore();
      } else {
        const { openLmdbStore } = await import('../storage/lmdb/lmdb-store.js');
        this.store = await openLmdbStore(folder, (transaction) => passExitGate(this.exitGate, transaction), this.log);
      }
      return null;
    } catch (error) {
      if (error instanceof StartupError) return error.message;
      throw error;
    }
  }

  /** As `open`, but it first waits for the lease. Returns false if `stopWaiting` came before that. */
  async openShared(shared: SharedStore): Promise<string | null | false> {
    try {
      this.store = null;
      this.store = await this.terms.next(shared);
      return this.store === null ? false : null;
    } catch (error) {
      if (error instanceof StartupError) return error.message;
      throw error;
    }
  }

  stopWaiting(): void {
    this.terms.stopWaiting();
  }

  /** Resolves, with the reason, when the lease of the store that is open has gone. */
  leaseLost(): Promise<string> {
    return this.terms.lost;
  }

  attach(fabric: Fabric): void {
    const { store, log } = this;
    invariant(store && this.run === null, 'an open store serves one run at a time');
    const post = new PostOffice(fabric, STORE_THREAD);
    const gauges = new UsageGauges(fabric.gauges, fabric.threads, STORE_THREAD);
    this.diskWatch = new DiskWatch(store, gauges, log);
    const exchangeMail = (): void => {
      this.diskWatch?.afterWork();
      gauges.publish('disk', store.liveBytes);
      post.flush();
      post.collect((_, mail) => stage.receive(mail));
    };
    const stage: StoreStage = new StoreStage(
      store,
      {
        ...realClock,
        log,
        send: (to, mail) => post.post(to, mail),
        exchangeMail,
        nextTurn: () => nextTurn(),
      },
      this.syncs,
    );
    this.run = { stage, post, exchangeMail };
    post.listen(() => {
      exchangeMail();
      void stage.run().then(() => post.flush());
    });
  }

  /** Commits what the shards have handed over. They must have stopped. */
  async detach(): Promise<void> {
    if (this.run === null) return;
    const { stage, post, exchangeMail } = this.run;
    this.run = null;
    this.diskWatch?.stop();
    post.stopListening();
    exchangeMail();
    await stage.stop();
    post.close();
  }

  /** For the watchdog. */
  ping(): void {}

  report(): StoreReport {
    return { liveBytes: this.store?.liveBytes ?? 0, stages: this.run ? [this.run.stage.report()] : [] };
  }

  measure(): { readonly thread: ThreadView; readonly syncs: SyncView } {
    return { thread: this.meter.read(this.report().stages), syncs: this.syncs.read() };
  }

  /** The folder of a copy of the store, or why there is none. */
  async snapshot(): Promise<string | Failure> {
    try {
      return (await this.store?.snapshot?.()) ?? NO_FILES;
    } catch (error) {
      if (error instanceof RefusedError) return error.failure;
      throw error;
    }
  }

  async close(): Promise<void> {
    await this.detach();
    await this.store?.close();
    this.store = null;
  }
}

// `StoreHandle` starts this thread, and gives it just this.
const { control, logs, exitGate } = workerData as StoreThreadData;
serve(new StoreThread(logTo(logs), exitGate), control);
