import type { Consumer } from '../api/connection.js';
import type { Message } from '../api/message.js';
import type { WaitOptions } from '../api/options.js';
import { closedError, type MillraceError } from '../errors.js';
import { checkOptions } from '../options/checks.js';
import { WAIT_CHECKS } from '../options/option-checks.js';
import { onAbort } from '../promises.js';
import type { Receiver } from './receiver.js';

const END: IteratorReturnResult<undefined> = { done: true, value: undefined };

/** A consumer that the application reads with `receive()` or `for await`. */
export class MessageConsumer implements Consumer {
  readonly closed: Promise<MillraceError | undefined>;
  readonly #receiver: Receiver;
  /** How many `for await` loops are in their body. */
  #busyLoops = 0;

  constructor(receiver: Receiver, signal: AbortSignal | undefined) {
    this.#receiver = receiver;
    const stopListening = onAbort(signal, () => (this.#busyLoops > 0 ? receiver.stop() : void this.close()));
    this.closed = receiver.closed.promise.finally(stopListening);
  }

  async receive(options: WaitOptions = {}): Promise<Message | null> {
    const receiver = this.#receiver;
    checkOptions(options, WAIT_CHECKS, 'receive()');
    options.signal?.throwIfAborted();
    if (receiver.state !== 'open') throw receiver.failure ?? closedError('consumer');
    return receiver.take() ?? receiver.wait(options);
  }

  /** The iterator is written by hand, since an async generator costs several promises for each message. */
  [Symbol.asyncIterator](): AsyncIterator<Message, undefined> {
    let isInBody = false;
    const enterBody = (value: Message): IteratorYieldResult<Message> => {
      if (!isInBody) this.#busyLoops++;
      isInBody = true;
      return { done: false, value };
    };
    const leaveBody = (): void => {
      if (isInBody) this.#busyLoops--;
      isInBody = false;
    };
    const end = async (): Promise<typeof END> => {
      leaveBody();
      if (this.#busyLoops === 0) await this.close();
      else this.#receiver.stop();
      return END;
    };
    return {
      next: () => {
        leaveBody();
        const ready = this.#receiver.take();
        if (ready !== undefined) return Promise.resolve(enterBody(ready));
        return this.#receiver
          .wait({})
          .then<IteratorResult<Message, undefined>>((message) => (message ? enterBody(message) : end()));
      },
      return: end,
    };
  }

  close(): Promise<void> {
    return this.#receiver.closeAfterTransactions();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
