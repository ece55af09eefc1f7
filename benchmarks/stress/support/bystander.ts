import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { BrokerProcess } from '../../support/broker-process.js';
import type { Trial } from '../../support/trial.js';
import type { Ports } from './bystander-thread.js';

/** A client that takes no part in the stress event. It sends persistent messages to itself, one at a time. */
export class Bystander {
  static async start(trial: Trial, broker: BrokerProcess): Promise<Bystander> {
    const workerData: Ports = { stompPort: broker.stompPort, openwirePort: broker.openwirePort };
    const thread = new Worker(new URL('bystander-thread.js', import.meta.url), { workerData });
    thread.on('error', trial.fail);
    trial.atEnd(() => thread.terminate());
    await once(thread, 'message');
    return new Bystander(thread);
  }

  private constructor(private readonly thread: Worker) {}

  /** Returns the round-trip times in milliseconds, shortest first, including the round trip in progress. */
  async stop(): Promise<number[]> {
    this.thread.postMessage('stop');
    const [roundTrips] = (await once(this.thread, 'message')) as [number[]];
    return roundTrips.sort((a, b) => a - b);
  }
}
