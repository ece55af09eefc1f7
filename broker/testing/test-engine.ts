import { duplexPair, type Duplex } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { ActorSystem } from '../../actors/actor-system.js';
import type { Clock } from '../../model/support/clock.js';
import { invariant } from '../../model/errors.js';
import type { Log } from '../../model/support/log.js';
import type { OpenWireConnector, Settings } from '../../model/settings/settings.js';
import { Authenticator } from '../../protocols/authenticator.js';
import type { ProtocolHost } from '../../protocols/transport.js';
import { MemoryStore } from '../../storage/memory/memory-store.js';
import { ClientSockets } from '../../transport/client-sockets.js';
import { InThreadStages } from './in-thread-stages.js';
import { VirtualClock } from './virtual-clock.js';

/** Clients are taken to have finished when this many turns of the event loop in a row have brought no work. */
const QUIET_TURNS = 3;

/** One shard and its store on the caller's thread. It runs while there is work, and holds no handle when there is none. */
export class TestEngine {
  readonly actors: ActorSystem;
  /** The broker's time, for its clients and for tests. */
  readonly clock: Clock;
  private readonly time: VirtualClock;
  private readonly stages: InThreadStages;
  private readonly sockets: ClientSockets;
  private readonly streams = new Set<Duplex>();
  private records: Buffer[] = [];
  private running: Promise<void> | null = null;
  private quietTurns = 0;
  private isFiring = false;

  constructor(settings: Settings, now: number, log: Log) {
    const brokerId = `ID:millrace-${settings.brokerName}`;
    this.time = new VirtualClock(now);
    const clock: Clock = {
      now: this.time.now,
      after: (milliseconds, action) => {
        // A timer with no delay needs no advance.
        if (milliseconds <= 0) this.wake();
        // Or the clock would stop at a fraction, which no timestamp can hold.
        return this.time.after(Math.ceil(milliseconds), action);
      },
    };
    this.clock = {
      now: this.time.now,
      after: (milliseconds, action) =>
        clock.after(milliseconds, () => {
          this.wake();
          action();
        }),
    };
    this.stages = new InThreadStages({
      settings,
      brokerId,
      shardCount: 1,
      store: new MemoryStore(),
      clock,
      // Time may never pass, so no write can wait for company.
      storeClock: { now: this.time.now, after: (_, action) => clock.after(0, action) },
      log,
      transfer: (_from, _to, record) => {
        this.records.push(record);
        this.wake();
      },
      wake: () => {
        if (!this.isFiring) this.wake();
      },
    });
    const [actors] = this.stages.systems;
    invariant(actors, 'there is one shard');
    this.actors = actors;
    const host: ProtocolHost = {
      accounts: new Authenticator(settings.authentication),
      brokerName: settings.brokerName,
      brokerId,
      log,
      connect: (link) => actors.connect(link),
      uniqueNumber: () => actors.newAddress(),
      now: this.time.now,
    };
    this.sockets = new ClientSockets(host, this.wake, this.clock);
  }

  /** Returns the client's end. */
  connect(connector: OpenWireConnector, url: string): Duplex {
    const [clientEnd, brokerEnd] = duplexPair();
    clientEnd.allowHalfOpen = false;
    closeTogether(clientEnd, brokerEnd);
    closeTogether(brokerEnd, clientEnd);
    this.streams.add(brokerEnd);
    this.sockets.serve(brokerEnd, connector, { peer: url, local: url });
    brokerEnd.on('close', () => this.streams.delete(brokerEnd));
    brokerEnd.on('data', this.wake);
    return clientEnd;
  }

  /** Resolves when nothing more can happen without time passing. */
  settle(): Promise<void> {
    this.quietTurns = 0;
    return (this.running ??= this.run());
  }

  async advance(milliseconds: number): Promise<void> {
    await this.settle();
    await this.time.advance(milliseconds, () => this.fireDueTimer());
  }

  /** Answers what clients have sent and hangs up. It does not wait for them, or for sends that time alone would free. */
  async stop(): Promise<void> {
    void this.sockets.closeAll();
    await this.settle();
    for (const stream of this.streams) stream.destroy();
    await this.settle();
  }

  private readonly wake = (): void => void this.settle();

  /** Most timers of a long advance are checks that find nothing to do. Those cost no turn of the event loop. */
  private async fireDueTimer(): Promise<void> {
    if (this.running === null && this.time.hasDueTimer) {
      this.isFiring = true;
      this.time.fire();
      this.actors.runTurn();
      this.isFiring = false;
      await this.stages.runStorage();
    }
    await this.running;
  }

  private async run(): Promise<void> {
    while (this.quietTurns++ < QUIET_TURNS) {
      // Clients, and whatever awaits them, have their turn here.
      await nextTurn();
      await this.turn();
    }
    this.running = null;
  }

  private async turn(): Promise<void> {
    const { records, time } = this;
    this.records = [];
    for (const record of records) this.stages.deliver(record);
    if (time.hasDueTimer) {
      this.wake();
      time.fire();
    }
    this.actors.runTurn();
    this.sockets.flush();
    await this.stages.runStorage();
  }
}

/** What was written before the close is handed over first, as by a socket. */
function closeTogether(closing: Duplex, other: Duplex): void {
  closing.once('close', () => {
    while (other.read() !== null);
    other.destroy();
  });
}
