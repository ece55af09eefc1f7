// A real shard that also generates its own load, so that the load needs no separate core.
import { once } from 'node:events';
import { Duplex } from 'node:stream';
import { BroadcastChannel, type MessagePort } from 'node:worker_threads';
import { registerBroker } from '../../client/in-process.js';
import { invariant } from '../../model/errors.js';
import type { ShardTask } from '../../workers/shard/shard-task.js';
import { Shard } from '../../workers/shard/shard.js';
import { logTo, exposeApi } from '../../workers/supervisor/thread-controller.js';
import { runLoad, type LoadResult, type LoadOverrides } from '../support/checked-load.js';

export interface ShardLoad {
  run(shape: LoadOverrides): Promise<LoadResult>;
}

/** The supervisor does not expose the shards' ports, so this channel provides the part of a port that comlink uses. */
export function channelTo(brokerName: string, shard: number): MessagePort {
  const channel = new BroadcastChannel(`${brokerName}/${shard}`);
  // The channel stays open, because comlink writes to it when proxies are collected, and a closed channel would throw.
  channel.unref();
  return channel as unknown as MessagePort;
}

export default async function runLoadedShard(task: ShardTask): Promise<void> {
  const log = logTo(task.logs);
  log('debug', 'A shard has loaded', { shard: task.shard });
  const shard = new Shard(task, log);
  const [connector] = task.settings.connectors;
  invariant(connector?.protocol === 'stomp', 'the sweep has one STOMP connector');
  registerBroker('shard', {
    connect() {
      const [clientEnd, brokerEnd] = socketPair();
      shard.serveStream(brokerEnd, connector, { peer: 'load', local: 'shard' });
      return clientEnd;
    },
  });
  const load: ShardLoad = { run: (shape) => runLoad({ protocol: 'stomp', url: 'vm://shard' }, shape) };
  exposeApi(load, channelTo(task.settings.brokerName, task.shard));
  exposeApi(shard, task.control);
  await once(task.control, 'close');
}

/** Unlike `duplexPair`, it hands bytes over in a later turn, so that the reader's time is not charged to the writer's stage. */
function socketPair(): [Duplex, Duplex] {
  const endOf = (other: () => Duplex): Duplex =>
    new Duplex({
      read() {},
      write(chunk: Buffer, _, done) {
        setImmediate(() => other().push(chunk));
        done();
      },
      destroy(error, done) {
        setImmediate(() => other().destroy());
        done(error);
      },
    });
  const pair: [Duplex, Duplex] = [endOf(() => pair[1]), endOf(() => pair[0])];
  return pair;
}
