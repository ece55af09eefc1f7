import { BroadcastChannel, receiveMessageOnPort, type MessagePort } from 'node:worker_threads';
import { invariant } from '../../model/errors.js';
import { copyOf, isShared, viewOfShared } from '../../model/message/shared-bytes.js';
import type { SharedChannel } from './mail-codec.js';

/**
 * One thread's end of the way by which large messages reach one other thread, and come from it. A ring carries only
 * bytes, and a block of shared memory can only be posted. Both ends have to be open before either sends.
 */
export class SharedBytesChannel implements SharedChannel {
  private readonly channel: BroadcastChannel;
  /** Those that the event loop has handed over before their record was read. */
  private readonly early: Uint8Array[] = [];

  constructor(name: string) {
    this.channel = new BroadcastChannel(name);
    this.channel.onmessage = (event) => this.early.push((event as { data: Uint8Array }).data);
    this.channel.unref();
  }

  send(bytes: Buffer): void {
    this.channel.postMessage(isShared(bytes) ? bytes : copyOf(bytes));
  }

  receive(): Buffer {
    // Node takes a BroadcastChannel here, which its types do not say.
    const port = this.channel as unknown as MessagePort;
    const view = this.early.shift() ?? (receiveMessageOnPort(port)?.message as Uint8Array | undefined);
    invariant(view, 'shared bytes are posted before the record that names them');
    return viewOfShared(view.buffer, view.byteOffset, view.length);
  }

  close(): void {
    this.channel.close();
  }
}
