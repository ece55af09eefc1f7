import { spawnSync } from 'node:child_process';
import { BroadcastChannel } from 'node:worker_threads';
import runShard, { type ShardTask } from '../../../workers/shard/shard-task.js';

/** A real shard that fails on command, through the channel named after its broker. */
export default function runFragileShard(task: ShardTask) {
  new BroadcastChannel(task.settings.brokerName).onmessage = (event) => {
    const { shard, how } = (event as { data: { shard: number; how: 'throw' | 'exit' | 'loop' | 'block' } }).data;
    if (shard !== task.shard) return;
    if (how === 'exit') process.exit(1);
    if (how === 'loop') for (;;);
    // Unlike a loop, a system call cannot be interrupted.
    if (how === 'block') return void spawnSync('sleep', ['8']);
    throw new Error('a failure on request');
  };
  return runShard(task);
}
