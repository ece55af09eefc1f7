import { once } from 'node:events';
import type { MessagePort } from 'node:worker_threads';
import { logTo, serve } from './control.js';
import { Shard, type ShardPlan } from './shard.js';

export interface ShardTask extends ShardPlan {
  readonly control: MessagePort;
  readonly logs: MessagePort;
}

/** The piscina task that is a shard. It stays pending, and so keeps its thread, until the supervisor lets go of it. */
export default async function runShard(task: ShardTask): Promise<void> {
  const log = logTo(task.logs);
  // The pool waits for a first record before it ends this thread.
  log('debug', 'A shard has loaded', { shard: task.shard });
  serve(new Shard(task, log), task.control);
  await once(task.control, 'close');
}
