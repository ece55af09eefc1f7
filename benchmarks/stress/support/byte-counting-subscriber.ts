import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { OpenWireClient } from '../../../tests/support/openwire-client.js';
import type { BrokerProcess } from '../../support/broker-process.js';
import { frameOf } from '../../support/stomp-client.js';

const scratch = Buffer.allocUnsafe(1024 * 1024);

/** A subscriber that only counts the bytes that it gets, so that thousands cost the benchmark little. */
export class ByteCountingSubscriber {
  private bytes = 0;
  private afterData: (() => void) | null = null;
  private socket: Socket | null = null;

  static async overStomp(broker: BrokerProcess, destination: string): Promise<ByteCountingSubscriber> {
    const subscriber = new ByteCountingSubscriber();
    const onread = { buffer: scratch, callback: (bytes: number) => subscriber.count(bytes) };
    const socket = subscriber.use(connect({ host: '127.0.0.1', port: broker.stompPort, onread }));
    await once(socket, 'connect');
    socket.write(frameOf('CONNECT', { 'accept-version': '1.2', host: '/' }));
    await subscriber.received(1);
    socket.write(frameOf('SUBSCRIBE', { id: 0, destination, receipt: 0 }));
    await subscriber.received(1);
    return subscriber;
  }

  static async overOpenWire(broker: BrokerProcess, topic: string): Promise<ByteCountingSubscriber> {
    const subscriber = new ByteCountingSubscriber();
    const client = await OpenWireClient.connect(broker.openwirePort, { wire: { maxInactivityDuration: 0 } });
    await client.subscribe({ kind: 'Topic', name: topic });
    subscriber
      .use(client.socket.removeAllListeners('data'))
      .on('data', ({ length }: Buffer) => subscriber.count(length));
    return subscriber;
  }

  /** Waits for this many bytes, and then resets the count. */
  async received(bytes: number): Promise<void> {
    while (this.bytes < bytes) await new Promise<void>((resolve) => (this.afterData = resolve));
    this.bytes = 0;
  }

  stopReading(): void {
    this.socket?.pause();
  }

  close(): void {
    this.socket?.destroy();
  }

  private use(socket: Socket): Socket {
    // The broker is stopped without closing its connections, so socket errors are expected.
    return (this.socket = socket.on('error', () => {}));
  }

  private count(bytes: number): true {
    this.bytes += bytes;
    this.afterData?.();
    return true;
  }
}
