import type { Message } from '../api/message.js';
import type { SendOptions } from '../api/options.js';
import { MessageView } from '../messages/message-view.js';
import { invalidMessage } from '../messages/values.js';
import { DONE } from '../promises.js';
import type { Delivery } from './delivery.js';

/** A delivery as the application sees it. Each redelivery gets a new instance. */
export class ConsumedMessage extends MessageView implements Message {
  readonly #delivery: Delivery;
  /** The delivery's failure count at creation, which tells this attempt from a later redelivery. */
  readonly #failures: number;
  #settled: Promise<void> = DONE;

  constructor(delivery: Delivery) {
    super(delivery.wire, delivery.redeliveries + 1);
    this.#delivery = delivery;
    this.#failures = delivery.failures;
  }

  static unsettledDeliveryOf(message: unknown): Delivery | undefined {
    return message instanceof ConsumedMessage && message.#isUnsettled ? message.#delivery : undefined;
  }

  get #isUnsettled(): boolean {
    return this.#delivery.state === 'held' && this.#delivery.failures === this.#failures;
  }

  ack(): Promise<void> {
    if (this.#isUnsettled) this.#settled = this.#delivery.receiver.consume(this.#delivery);
    return this.#settled;
  }

  nack(cause?: unknown): Promise<void> {
    if (this.#isUnsettled) this.#settled = this.#delivery.receiver.retry(this.#delivery, cause);
    return this.#settled;
  }

  deadLetter(cause?: unknown): Promise<void> {
    if (this.#isUnsettled) this.#settled = this.#delivery.receiver.poison(this.#delivery, cause);
    return this.#settled;
  }

  async reply(body: unknown, options?: SendOptions): Promise<void> {
    const { replyTo, correlationId = this.id } = this;
    if (replyTo === undefined) throw invalidMessage(`The message ${this.id} has no replyTo`);
    await this.#delivery.receiver.sendReply(replyTo, body, { correlationId, ...options });
  }
}
