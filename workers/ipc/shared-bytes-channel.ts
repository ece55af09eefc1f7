import { BroadcastChannel, receiveMessageOnPort, type MessagePort } from 'node:worker_threads';
import { invariant } from '../../model/errors.js';
import { copyOf, isShared, viewOfShared } from '../../model/message/shared-bytes.js';
import type { SharedChannel } from './mail-codec.js';

/**
 * One end of a channel that carries large messages between two threads. A ring carries only bytes, so blocks of shared
 * memory must be posted instead. Both ends must be open before either sends.
 */
export class SharedBytesChannel implements SharedChannel {
  private readonly channel: BroadcastChannel;
  /** Messages that the event loop delivered before their ring record was read. */
  private readonly receivedEarly: Uint8Array[] = [];

  constructor(name: string) {
    this.channel = new BroadcastChannel(name);
    this.channel.onmessage = (event) => this.receivedEarly.push((event as { data: Uint8Array }).data);
    this.channel.unref();
  }

  send(bytes: Buffer): void {
    this.channel.postMessage(isShared(bytes) ? bytes : copyOf(bytes));
  }

  receive(): Buffer {
    // `receiveMessageOnPort` accepts a BroadcastChannel, although Node's types do not say so.
    const port = this.channel as unknown as MessagePort;
    const view = this.receivedEarly.shift() ?? (receiveMessageOnPort(port)?.message as Uint8Array | undefined);
    invariant(view, 'shared bytes are posted before the record that names them');
    return viewOfShared(view.buffer, view.byteOffset, view.length);
  }

  close(): void {
    this.channel.close();
  }
}
