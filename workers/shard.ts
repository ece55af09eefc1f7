import type { Server, Socket } from 'node:net';
import { ActorSystem } from '../actors/actor-system.js';
import type { Address } from '../actors/system/address.js';
import type { Mail } from '../actors/system/mail.js';
import type { Report } from '../actors/system/reports.js';
import type { Failure } from '../model/errors.js';
import type { Log } from '../model/log.js';
import type { Settings } from '../model/settings.js';
import type { SessionHost } from '../protocols/transport.js';
import { ClientSockets } from './client-sockets.js';
import { MemoryCounters, type Fabric } from './fabric.js';
import { listen, type ListenRequest, type ListenResult } from './listen.js';
import { PostOffice } from './post-office.js';
import { realClock } from './real-clock.js';
import { StageMeter, type StageReport } from './stage-meter.js';

/** A write that the socket takes at once frees credit and acknowledges, so a turn goes round again for that. */
const ROUNDS_PER_TURN = 2;

export interface ShardPlan {
  readonly shard: number;
  readonly shardCount: number;
  readonly brokerId: string;
  readonly settings: Settings;
  readonly fabric: Fabric;
}

export interface ShardReport {
  readonly connections: number;
  readonly memoryBytes: number;
  readonly stages: readonly StageReport[];
  readonly actors: readonly Report[];
}

/** One worker thread's loop, which joins its sockets and rings to its actors. The main thread calls its public methods. */
export class Shard {
  private readonly actors: ActorSystem;
  private readonly post: PostOffice;
  private readonly counters: MemoryCounters;
  private readonly sockets: ClientSockets;
  private readonly servers: Server[] = [];
  private readonly meter = new StageMeter('actors');
  private isTurnDue = false;

  constructor(
    { shard, shardCount, brokerId, settings, fabric }: ShardPlan,
    private readonly log: Log,
  ) {
    this.post = new PostOffice(fabric, shard);
    this.counters = new MemoryCounters(fabric, shard);
    this.actors = new ActorSystem({
      ...realClock,
      shard,
      shardCount,
      brokerId,
      settings,
      log,
      transmit: (to, mail) => this.post.post(to, mail),
      wake: () => this.wake(),
      bytesElsewhere: () => this.counters.elsewhere(),
    });
    const host: SessionHost = {
      brokerName: settings.brokerName,
      brokerId,
      log,
      connect: (link) => this.actors.connect(link),
      uniqueNumber: () => this.actors.newAddress(),
      now: () => realClock.now(),
    };
    this.sockets = new ClientSockets(host, settings.connectors, fabric.connectionCounts, () => this.wake());
    this.post.listen(this.turn);
  }

  recover(): Promise<Failure | null> {
    return new Promise((resolve) => this.actors.recover(resolve));
  }

  async listen(connector: number, request: ListenRequest): Promise<ListenResult> {
    const { server, result } = await listen(request, (socket) => this.adopt(connector, socket), this.log);
    this.servers.push(server);
    return result;
  }

  adopt(connector: number, socket: Socket): void {
    this.sockets.accept(connector, socket);
  }

  /** The actors go on serving the other shards. */
  async closeConnections(): Promise<void> {
    for (const server of this.servers) server.close();
    await this.sockets.closeAll();
  }

  report(): ShardReport {
    return {
      connections: this.sockets.count,
      memoryBytes: this.actors.memory.bytes,
      stages: [...this.sockets.stages(), this.meter.report(this.post.backlogBytes)],
      actors: this.actors.reports(),
    };
  }

  private wake(): void {
    if (this.isTurnDue) return;
    this.isTurnDue = true;
    // After the event loop has read every socket that is ready, so that batches grow with the load.
    setImmediate(this.turn);
  }

  private readonly deliver = (to: Address, mail: Mail): void => this.actors.send(to, mail);

  private readonly turn = (): void => {
    const { actors, post, sockets } = this;
    this.isTurnDue = true;
    for (let round = 0; round < ROUNDS_PER_TURN && (round === 0 || actors.hasWork); round++) {
      const started = performance.now();
      post.collect(this.deliver);
      const handled = actors.runTurn();
      // Rings first: the other threads can work while this one is in the system's write.
      post.flush();
      this.meter.record(handled, performance.now() - started);
      sockets.flush();
    }
    // Closing a socket or hearing of a drain can send mail by itself.
    post.flush();
    this.counters.publish(actors.memory.bytes);
    this.isTurnDue = false;
    if (actors.hasWork || sockets.hasOutput) this.wake();
  };
}
