import type { ReadonlyMessage } from './api/message.js';
import type { RequestOptions } from './api/options.js';
import { consumerConfigOf } from './consuming/consumer-config.js';
import type { SendReply } from './consuming/delivery.js';
import { Receiver } from './consuming/receiver.js';
import { closedError } from './errors.js';
import { defer, onAbortOrTimeout, type Deferred } from './promises.js';
import { OutgoingMessage } from './sending/outgoing-message.js';
import type { Sender } from './sending/sender.js';
import type { TemporaryDestinations } from './temporary-destinations.js';
import type { BrokerConnection } from './wire/broker-connection.js';

const DEFAULT_TIMEOUT_MS = 30_000;
/** Overrides the connection's policy, since replies are consumed as they arrive. */
const REPLY_CONSUMER = { prefetchSize: 1000, exclusive: false, optimizeAcknowledge: false };

/** One connection's requests. Their replies share a temporary queue, which the first request creates. */
export class Requestor {
  private replyQueue: Promise<string> | null = null;
  private receiver: Receiver | null = null;
  private readonly open = new Set<Deferred<ReadonlyMessage>>();
  private readonly byCorrelationId = new Map<string, Deferred<ReadonlyMessage>>();
  private isClosed = false;

  constructor(
    private readonly connection: BrokerConnection,
    private readonly sendReply: SendReply,
    private readonly sender: Sender,
    private readonly temporaries: TemporaryDestinations,
  ) {}

  async request(destination: string, body: unknown, given: RequestOptions): Promise<ReadonlyMessage> {
    const { timeout = DEFAULT_TIMEOUT_MS, signal, ...options } = given;
    signal?.throwIfAborted();
    // Cancels a request that is still unsent when the wait for its reply ends.
    const sending = new AbortController();
    const outgoing = new OutgoingMessage(
      destination,
      body,
      { ...options, signal: sending.signal },
      this.connection.settings,
    );
    const reply = defer<ReadonlyMessage>();
    const stopWatching = onAbortOrTimeout(this.connection.clock, { signal, timeout }, 'No reply came', reply.reject);
    let correlationId = '';
    const send = (replyTo: string): Promise<unknown> | undefined => {
      if (!this.open.has(reply)) return undefined;
      outgoing.markAsRequest(replyTo, (id) => this.byCorrelationId.set((correlationId = id), reply));
      return this.sender.send(outgoing);
    };
    this.open.add(reply);
    (this.replyQueue ??= this.listen()).then(send).catch(reply.reject);
    try {
      return await reply.promise;
    } catch (error) {
      sending.abort();
      throw error;
    } finally {
      stopWatching();
      this.open.delete(reply);
      this.byCorrelationId.delete(correlationId);
    }
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.fail(closedError('connection'));
    await this.receiver?.close();
  }

  private async listen(): Promise<string> {
    try {
      const queue = await this.temporaries.create('queue');
      if (this.isClosed) throw closedError('connection');
      const config = consumerConfigOf(this.connection, 'consumer', queue, REPLY_CONSUMER);
      const receiver = new Receiver(this.connection, this.sendReply, config);
      this.receiver = receiver;
      await receiver.opened.promise;
      this.takeReplies(receiver).catch((error: unknown) => this.fail(error));
      return queue;
    } catch (error) {
      this.replyQueue = null;
      throw error;
    }
  }

  /** A reply that nobody waits for any more is dropped. */
  private async takeReplies(receiver: Receiver): Promise<void> {
    for (;;) {
      const message = receiver.take() ?? (await receiver.wait({}));
      if (message === null) return;
      void message.ack();
      this.byCorrelationId.get(message.correlationId ?? '')?.resolve(message);
    }
  }

  private fail(reason: unknown): void {
    this.replyQueue = null;
    for (const reply of this.open) reply.reject(reason);
    this.open.clear();
  }
}
