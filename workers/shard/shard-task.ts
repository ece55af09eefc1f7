import { once } from 'node:events';
import type { MessagePort } from 'node:worker_threads';
import { logTo, exposeApi } from '../supervisor/thread-controller.js';
import { Shard, type ShardOptions } from './shard.js';

export interface ShardTask extends ShardOptions {
  readonly control: MessagePort;
  readonly logs: MessagePort;
}

/** The piscina task that is a shard. It stays pending, and so keeps its thread, until the supervisor lets go of it. */
export default async function runShard(task: ShardTask): Promise<void> {
  const log = logTo(task.logs);
  // The pool waits for a first record before it ends this thread.
  log('debug', 'A shard has loaded', { shard: task.shard });
  exposeApi(new Shard(task, log), task.control);
  await once(task.control, 'close');
}
