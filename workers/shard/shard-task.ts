import { once } from 'node:events';
import type { MessagePort } from 'node:worker_threads';
import { logTo, exposeApi } from '../supervisor/thread-controller.js';
import { Shard, type ShardOptions } from './shard.js';

export interface ShardTask extends ShardOptions {
  readonly control: MessagePort;
  readonly logs: MessagePort;
}

/** The piscina task that runs a shard. The task keeps its thread until the supervisor closes the control port. */
export default async function runShard(task: ShardTask): Promise<void> {
  const log = logTo(task.logs);
  // `ShardPool` does not terminate this thread before the first log record, which shows that loading has finished.
  log('debug', 'A shard has loaded', { shard: task.shard });
  exposeApi(new Shard(task, log), task.control);
  await once(task.control, 'close');
}
