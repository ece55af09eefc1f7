import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { MessageChannel } from 'node:worker_threads';
import { Piscina } from 'piscina';
import { messageOf } from '../../model/errors.js';
import type { Log } from '../../model/support/log.js';
import { ThreadController, relayLog } from './thread-controller.js';
import { createSharedBuffers, type SharedBuffers } from '../ipc/shared-buffers.js';
import type { ShardTask } from '../shard/shard-task.js';
import type { Shard, ShardOptions } from '../shard/shard.js';
import { DEFAULT_HANG_MS, endedWithin, Watchdog } from './watchdog.js';

/** One run of the shards, each a piscina task that has a thread to itself. They start and end together. */
export class ShardPool {
  readonly sharedBuffers: SharedBuffers;
  readonly shards: readonly ThreadController<Shard>[];
  /** Resolves when the first shard has ended, whyever. */
  readonly broken: Promise<Error>;
  /** Has the run count as broken, for a cause outside it. */
  readonly abandon: (cause: Error) => void;
  private readonly watchdogs: readonly Watchdog[];
  private readonly pool: Piscina<ShardTask, void>;
  /** Each resolves when its shard has loaded, or never will. */
  private readonly loads: Promise<unknown>[] = [];

  constructor(
    plan: Omit<ShardOptions, 'shard' | 'brokerId' | 'sharedBuffers'>,
    taskFile: URL,
    log: Log,
    private readonly hangMs: number = DEFAULT_HANG_MS,
  ) {
    const { settings, shardCount } = plan;
    const sharedBuffers = createSharedBuffers(shardCount, settings.connectors.length);
    const brokerId = `ID:millrace-${Date.now()}-${randomBytes(4).toString('hex')}`;
    this.sharedBuffers = sharedBuffers;
    this.pool = new Piscina({
      minThreads: shardCount,
      maxThreads: shardCount,
      concurrentTasksPerWorker: 1,
      idleTimeout: Infinity,
      // The default would block a thread's event loop between tasks.
      atomics: 'disabled',
      recordTiming: false,
      // As for the store's thread.
      execArgv: [],
    });
    let reportBreak: (error: Error) => void = () => {};
    this.broken = new Promise((resolve) => (reportBreak = resolve));
    this.abandon = reportBreak;
    this.pool.on('error', reportBreak);
    const poolFailed = new Promise((resolve) => this.pool.once('error', resolve));

    this.shards = Array.from({ length: shardCount }, (_, shard) => {
      const control = new MessageChannel();
      const logs = new MessageChannel();
      relayLog(logs.port1, log);
      const task: ShardTask = { ...plan, shard, brokerId, sharedBuffers, control: control.port2, logs: logs.port2 };
      // The file goes with the task, so that a thread which piscina starts in place of a dead one loads nothing.
      const ended = this.pool.run(task, { filename: taskFile.href, transferList: [control.port2, logs.port2] }).then(
        () => reportBreak(new Error(`Shard ${shard} has ended`)),
        (error: unknown) => reportBreak(error instanceof Error ? error : new Error(messageOf(error))),
      );
      this.loads.push(Promise.race([once(logs.port1, 'message'), ended, poolFailed]));
      // The others may be waiting for the one that ended, so no call to any of them can be relied on after that.
      return new ThreadController<Shard>(control.port1, this.broken);
    });
    this.watchdogs = this.shards.map(
      (controller, index) =>
        new Watchdog(`Shard ${index}`, () => controller.call((shard) => shard.ping()), hangMs, log),
    );
    for (const { hung } of this.watchdogs) void hung.then(reportBreak);
  }

  get isUnresponsive(): boolean {
    return this.watchdogs.some(({ isUnresponsive }) => isUnresponsive);
  }

  /** Ends the threads wherever they are, and with them their sockets. */
  async destroy(): Promise<void> {
    // Node 20 may abort the whole process if a thread is ended while piscina loads its module.
    const ending = Promise.all(this.loads).then(() => this.pool.destroy());
    await endedWithin(this.hangMs, ending, 'A shard');
  }
}
