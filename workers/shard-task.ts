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
  serve(new Shard(task, logTo(task.logs)), task.control);
  await once(task.control, 'close');
}
