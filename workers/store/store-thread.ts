import { setImmediate as nextTurn } from 'node:timers/promises';
import { workerData, type MessagePort } from 'node:worker_threads';
import { STORE_THREAD } from '../../actors/system/address.js';
import { invariant, RefusedError, StartupError, type Failure } from '../../model/errors.js';
import type { Log } from '../../model/support/log.js';
import type { StageView, SyncView, ThreadView } from '../../model/admin/thread-views.js';
import { MemoryStore } from '../../storage/memory/memory-store.js';
import type { Store } from '../../storage/store.js';
import { logTo, exposeApi } from '../supervisor/thread-controller.js';
import { DiskMonitor } from './disk-monitor.js';
import type { SharedBuffers } from '../ipc/shared-buffers.js';
import { RingTransport } from '../ipc/ring-transport.js';
import { realClock } from '../real-clock.js';
import { passExitGate, type ExitGate } from './store-exit-gate.js';
import { StoreStage } from './store-stage.js';
import { LeaderElection, type SharedStoreOptions } from './leader-election.js';
import { SyncMeter, ThreadMeter } from '../thread-meter.js';
import { UsageGauges } from '../ipc/usage-gauges.js';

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
  private run: { readonly stage: StoreStage; readonly post: RingTransport; readonly exchangeMail: () => void } | null =
    null;
  private diskMonitor: DiskMonitor | null = null;
  private readonly meter = new ThreadMeter('store', 'store');
  private readonly syncs = new SyncMeter();
  private readonly election: LeaderElection;

  constructor(
    private readonly log: Log,
    private readonly exitGate: ExitGate,
  ) {
    this.election = new LeaderElection(log);
  }

  /** A null folder gives a store in memory. Returns what the operator has to put right, if anything. */
  async open(folder: string | null): Promise<string | null> {
    try {
      if (folder === null) {
        this.store = new MemoryStore();
      } else {
        const { openLmdbStore } = await import('../../storage/lmdb/lmdb-store.js');
        this.store = await openLmdbStore(folder, (transaction) => passExitGate(this.exitGate, transaction), this.log);
      }
      return null;
    } catch (error) {
      if (error instanceof StartupError) return error.message;
      throw error;
    }
  }

  /** As `open`, but it first waits for the lease. Returns false if `stopWaiting` came before that. */
  async openShared(shared: SharedStoreOptions): Promise<string | null | false> {
    try {
      this.store = null;
      this.store = await this.election.becomeActive(shared);
      return this.store === null ? false : null;
    } catch (error) {
      if (error instanceof StartupError) return error.message;
      throw error;
    }
  }

  stopWaiting(): void {
    this.election.stopWaiting();
  }

  /** Resolves, with the reason, when the lease of the store that is open has gone. */
  leaseLost(): Promise<string> {
    return this.election.lost;
  }

  attach(sharedBuffers: SharedBuffers): void {
    const { store, log } = this;
    invariant(store && this.run === null, 'an open store serves one run at a time');
    const post = new RingTransport(sharedBuffers, STORE_THREAD);
    const gauges = new UsageGauges(sharedBuffers.gauges, sharedBuffers.threads, STORE_THREAD);
    this.diskMonitor = new DiskMonitor(store, gauges, log);
    const exchangeMail = (): void => {
      this.diskMonitor?.afterWork();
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
    this.diskMonitor?.stop();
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
exposeApi(new StoreThread(logTo(logs), exitGate), control);
