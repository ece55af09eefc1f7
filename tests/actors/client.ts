import type { ActorSystem } from '../../actors/actor-system.js';
import type {
  Acknowledgement,
  ClientCommand,
  ClientConnection,
  ClientLink,
  ConsumerLink,
  ConsumerOptions,
  LastDelivered,
  Respond,
} from '../../actors/client.js';
import type { Destination } from '../../model/destination/destination.js';
import { RefusedError, type Failure } from '../../model/errors.js';
import { NO_HEADERS, type Envelope, type OptionalHeaders } from '../../model/message/envelope.js';
import { Message } from '../../model/message/message.js';
import type { Rig } from './rig.js';

type Unanswered<Command> = Command extends unknown ? Omit<Command, 'respond'> : never;
export type Command = Unanswered<ClientCommand>;

export interface SendOptions extends Partial<Omit<Envelope, 'headers'>> {
  headers?: Partial<OptionalHeaders>;
  transaction?: string;
  /** Makes the send synchronous: the application learns of a failure before it continues. */
  awaited?: boolean;
}

/** `failure` is undefined until the answer is in. */
export interface Answer {
  failure: Failure | null | undefined;
}

export interface Received {
  readonly text: string;
  readonly message: Message;
  readonly dispatch: number;
  readonly redeliveries: number;
  readonly startsGroup: boolean;
}

/** "from", "from + 1" and so on, up to but not including "to". */
export function numbers(from: number, to: number) {
  return Array.from({ length: to - from }, (_, index) => String(from + index));
}

/** Takes the place of a protocol handler. Each async method returns once the broker has no work left. */
export class Client implements ClientLink {
  /** A test sets this to play a client that has stopped reading. */
  congested = false;
  isReading = true;
  readonly failures: Failure[] = [];
  disconnectedFor: string | null = null;
  hasOutput = false;
  private readonly connection: ClientConnection;
  private lastSequence = 0;

  constructor(
    readonly rig: Rig,
    system: ActorSystem,
    readonly connectionId: string,
  ) {
    this.connection = system.connect(this);
  }

  get owesDrain() {
    return this.hasOutput && !this.congested;
  }

  drain() {
    this.hasOutput = false;
    this.connection.outputDrained();
  }

  setReading(reading: boolean) {
    this.isReading = reading;
  }

  reportFailure(failure: Failure) {
    this.failures.push(failure);
  }

  disconnect(reason: string) {
    this.disconnectedFor = reason;
    this.submitOneWay({ kind: 'close', orderly: false, lastSeen: 'unknown' });
  }

  /** Submits a command that asks for no answer. */
  submitOneWay(command: Command) {
    this.connection.submit({ ...command, respond: null });
  }

  /** For a test that has to act at the very moment of the answer. */
  submit(command: Command, respond: Respond) {
    this.connection.submit({ ...command, respond });
  }

  /** Submits a command and does not wait. */
  ask(command: Command) {
    const answer: Answer = { failure: undefined };
    this.connection.submit({ ...command, respond: (failure) => (answer.failure = failure) });
    return answer;
  }

  /** Rejects with a RefusedError if the command fails. */
  async call(command: Command) {
    const answer = this.ask(command);
    await this.rig.settle();
    if (answer.failure === undefined) throw new Error(`"${command.kind}" got no answer`);
    if (answer.failure) throw new RefusedError(answer.failure.code, answer.failure.reason);
  }

  /** The command that sends a persistent text message. */
  sendOf(
    destination: Destination,
    text: string,
    { transaction, awaited, headers, ...fields }: SendOptions = {},
  ): Command {
    const message = Message.of({
      destination,
      producerId: `${this.connectionId}:1:1`,
      sequence: ++this.lastSequence,
      persistent: true,
      priority: 4,
      timestamp: this.rig.now,
      expiration: 0,
      brokerInTime: this.rig.now,
      properties: null,
      bodyType: 'utf8',
      compressed: false,
      body: Buffer.from(text),
      headers: headers ? { ...NO_HEADERS, ...headers } : NO_HEADERS,
      ...fields,
    });
    return { kind: 'send', message, composite: null, transaction: transaction ?? null, awaited };
  }

  async send(destination: Destination, texts: string | string[], options: SendOptions = {}) {
    const commands = [texts].flat().map((text) => this.sendOf(destination, text, options));
    const last = commands.pop();
    for (const command of commands) this.submitOneWay(command);
    if (last) await this.call(last);
  }

  async consume(destinations: Destination | Destination[], options: Partial<ConsumerOptions> = {}) {
    const consumer = new Consumer(this, [destinations].flat(), options);
    await this.call({ kind: 'addConsumer', consumer, options: consumer.options });
    return consumer;
  }

  close(lastSeen: LastDelivered = 'none') {
    return this.call({ kind: 'close', orderly: true, lastSeen });
  }

  /** Closes the connection as a broken socket would. */
  crash() {
    return this.call({ kind: 'close', orderly: false, lastSeen: 'unknown' });
  }
}

export class Consumer implements ConsumerLink {
  readonly options: ConsumerOptions;
  readonly received: Received[] = [];
  /** The number of pulls that timed out and browses that ended. */
  emptyDispatches = 0;
  mustPull = false;
  abortedFor: string | null = null;

  constructor(
    readonly client: Client,
    destinations: Destination[],
    options: Partial<ConsumerOptions>,
  ) {
    this.options = {
      id: `${client.connectionId}:1:1`,
      destinations,
      selector: null,
      prefetch: null,
      maximumPendingMessageLimit: 0,
      durableName: null,
      browser: false,
      noLocal: false,
      exclusive: false,
      retroactive: false,
      priority: 0,
      autoAcknowledge: false,
      acknowledgesIndividually: false,
      clientRedelivers: true,
      ...options,
    };
  }

  get texts() {
    return this.received.map(({ text }) => text);
  }

  deliver(message: Message, dispatch: number, redeliveries: number, startsGroup: boolean) {
    const text = Buffer.from(message.envelope.body ?? []).toString();
    this.received.push({ text, message, dispatch, redeliveries, startsGroup });
    this.client.hasOutput = true;
  }

  deliverNothing() {
    this.emptyDispatches++;
  }

  requirePull() {
    this.mustPull = true;
  }

  abort(reason: string) {
    this.abortedFor = reason;
  }

  /** The latest delivery of this text. */
  find(text: string) {
    const found = this.received.findLast((received) => received.text === text);
    if (found === undefined) throw new Error(`"${text}" has not been received`);
    return found;
  }

  /** Builds a cumulative acknowledgement up to the message with this text. `changes` override its fields. */
  acknowledgementOf(text: string, changes: Partial<Acknowledgement> = {}): Command {
    const last = { by: 'dispatch', dispatch: this.find(text).dispatch } as const;
    const usual = { verdict: 'consumed', first: 'oldest', count: null, cause: null, transaction: null } as const;
    return { kind: 'acknowledge', consumer: this, last, ...usual, ...changes };
  }

  acknowledge(text: string, changes: Partial<Acknowledgement> = {}) {
    return this.client.call(this.acknowledgementOf(text, changes));
  }

  pull(timeout: number) {
    return this.client.call({ kind: 'pull', consumer: this, timeout });
  }

  close(lastSeen: LastDelivered = 'none') {
    return this.client.call({ kind: 'removeConsumer', consumer: this, lastSeen });
  }
}
