import { isDate } from 'node:util/types';
import type { ReadonlyMessage } from '../../client/api/message.js';
import { MessageView } from '../../client/messages/message-view.js';
import { isQueue, parseDestinations, type Destination } from '../../model/destination/destination.js';
import { invariant, messageOf, quote, type Failure } from '../../model/errors.js';
import { isPattern } from '../../model/destination/wildcard.js';
import { outgoingMessageOf } from '../../protocols/openwire/outgoing-message.js';
import type { TestBrokerOptions } from '../options.js';
import { readTestBrokerOptions } from '../read-options.js';
import { claimVmName } from '../vm-name.js';
import { TestEngine } from './test-engine.js';
import { QueueReader } from './queue-reader.js';
import { isQueueRoute } from '../../actors/routing/route.js';

/** The time of a test broker and of its clients. It stands still until it is advanced. */
export interface TestClock {
  /** Epoch milliseconds. */
  now(): number;
  /** Lets time pass. Each timer fires at its own time, and the broker and its clients finish what follows from it. */
  advance(milliseconds: number): Promise<void>;
  advanceTo(time: Date | number): Promise<void>;
  /** Resolves when the clock has been advanced so far: for a handler that is to seem slow, for example. */
  sleep(milliseconds: number): Promise<void>;
}

/** A broker on the caller's thread, which keeps everything in memory and opens no port. */
export interface TestBroker {
  readonly name: string;
  /** `vm://name`, for `millrace/client`. */
  readonly url: string;
  readonly clock: TestClock;
  /** Resolves when the broker and its clients have done all that they can without time passing. */
  settle(): Promise<void>;
  /**
   * What a queue holds once things have settled, in order, with what consumers have yet to acknowledge. It takes
   * nothing from the queue, and does not make one that is missing.
   */
  messages(queue: string): Promise<ReadonlyMessage[]>;
  /** Closes its clients' connections, and frees its name. It may be called more than once. */
  stop(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

/** Rejects with a `StartupError` for options that cannot be used. */
export async function startTestBroker(options?: TestBrokerOptions): Promise<TestBroker> {
  const plan = readTestBrokerOptions(options);
  const vm = claimVmName(plan, {
    connect: () => engine.connect(plan.vmConnector, vm.url),
    get clock() {
      return engine.clock;
    },
  });
  const engine: TestEngine = new TestEngine({ ...plan.settings, brokerName: vm.name }, plan.now, plan.log);
  const failure = await new Promise<Failure | null>((resolve) => engine.actors.recover(resolve));
  invariant(failure === null, 'an empty store in memory can be read');

  const stop = (): Promise<void> => {
    vm.release();
    return engine.stop();
  };
  return {
    name: vm.name,
    url: vm.url,
    clock: clockOf(engine),
    settle: () => engine.settle(),
    messages: (queue) => messagesOf(engine, queue, plan.vmConnector.version),
    stop,
    [Symbol.asyncDispose]: stop,
  };
}

function clockOf(engine: TestEngine): TestClock {
  const now = (): number => engine.clock.now();
  /** Advances take turns, so that time never goes back. */
  let lastAdvance: Promise<unknown> = Promise.resolve();
  const advanceBy = (span: () => number): Promise<void> => {
    const advance = lastAdvance.then(() => engine.advance(span()));
    lastAdvance = advance.catch(() => {});
    return advance;
  };
  return {
    now,
    advance: (milliseconds) => advanceBy(() => checkSpan(milliseconds)),
    advanceTo: (time) => advanceBy(() => checkSpan((isDate(time) ? time.getTime() : time) - now())),
    sleep: (milliseconds) => new Promise((resolve) => engine.clock.after(checkSpan(milliseconds), resolve)),
  };
}

function checkSpan(milliseconds: number): number {
  if (Number.isSafeInteger(milliseconds) && milliseconds >= 0) return milliseconds;
  throw new RangeError(
    `The clock moves forward by whole milliseconds, and cannot move by ${quote(String(milliseconds))}`,
  );
}

async function messagesOf(engine: TestEngine, name: string, version: number): Promise<ReadonlyMessage[]> {
  const queue = queueNamed(name);
  await engine.settle();
  const route = engine.actors.routes.get(queue);
  if (route === undefined || !isQueueRoute(route)) return [];
  const reader = new QueueReader(engine.actors, route.address);
  reader.start();
  await engine.settle();
  return reader.seen.map(({ message, redeliveries }, number) => {
    const dispatch = { number, redeliveries, startsGroup: false, now: engine.clock.now(), version };
    return new MessageView(outgoingMessageOf(message.envelope, dispatch));
  });
}

function queueNamed(name: string): Destination {
  let named: Destination[];
  try {
    named = parseDestinations('queue', name);
  } catch (error) {
    throw new TypeError(messageOf(error), { cause: error });
  }
  const [queue, another] = named;
  if (queue !== undefined && another === undefined && isQueue(queue) && !isPattern(queue)) return queue;
  throw new TypeError(`${quote(name)} is not the name of one queue`);
}
