import { isTemporary, type Destination } from '../../model/destination.js';
import { quote, RefusedError, type Failure } from '../../model/errors.js';
import { MAX_TRANSACTIONS_PER_CONNECTION, MAX_UNANSWERED_REQUESTS } from '../../model/limits.js';
import { Message } from '../../model/message.js';
import type { ClientCommand, ClientConnection, ClientLink, CommandOf, Respond } from '../client.js';
import { needsRoute } from '../consumer/attachments.js';
import { Actor, gather, type Done } from '../system/actor.js';
import { REGISTRY } from '../system/address.js';
import type { Context } from '../system/context.js';
import { Latch } from '../system/latch.js';
import type { Incoming, Question, Route, Sender } from '../system/mail.js';
import { Progress } from '../system/progress.js';
import { CommandQueue } from './command-queue.js';
import { Consumers } from './consumers.js';
import { missing, Sends, type SendingConnection } from './sends.js';
import { restamp } from './time-stamping.js';
import { Transaction } from './transaction.js';

/** One client. It runs the client's commands in order, and answers each only when all before it have taken effect. */
export class Connection extends Actor implements ClientConnection, SendingConnection {
  identity: Sender = { clientId: '', connectionId: '', resends: 'never' };
  readonly progress = new Progress(() => this.updateReading());
  /** Sends and commits that a close has to wait for, parked or not. */
  readonly unfinished = new Latch();
  private state: 'new' | 'connected' | 'closing' = 'new';
  private readonly commands = new CommandQueue((command) => this.run(command));
  private readonly sends = new Sends(this);
  private readonly consumers: Consumers;
  private readonly transactions = new Map<string, Transaction>();
  /** Answers that were due while the client was not reading. */
  private unreadAnswers = 0;
  private isReading = true;

  constructor(
    context: Context,
    private readonly link: ClientLink,
  ) {
    super(context, context.newAddress());
    this.consumers = new Consumers(context, link, this.progress);
  }

  submit(command: ClientCommand): void {
    if (command.kind === 'close' && !command.orderly) this.sends.dropParked();
    if (command.respond && this.link.congested) this.unreadAnswers++;
    this.commands.submit(command);
    this.updateReading();
  }

  outputDrained(): void {
    this.unreadAnswers = 0;
    this.consumers.outputDrained();
    this.updateReading();
  }

  receive(mail: Incoming): void {
    if (mail.kind === 'parked') this.sends.parked(mail.token);
    else if (mail.kind === 'evict') this.link.disconnect(mail.reason);
    else this.unexpected(mail);
  }

  reportFailure(failure: Failure): void {
    if (this.link.congested) this.unreadAnswers++;
    this.link.reportFailure(failure);
  }

  creditReturned(): void {
    this.updateReading();
  }

  private updateReading(): void {
    const mayRead =
      this.sends.hasCredit &&
      this.commands.isEmpty &&
      this.progress.waiting + this.unreadAnswers < MAX_UNANSWERED_REQUESTS;
    if (mayRead === this.isReading) return;
    this.isReading = mayRead;
    this.link.setReading(mayRead);
  }

  private run(command: ClientCommand): void {
    try {
      this.execute(command);
    } catch (error) {
      if (!(error instanceof RefusedError)) throw error;
      this.refuse(command, error.failure);
    }
  }

  private execute(command: ClientCommand): void {
    if (command.kind === 'close') return this.close(command);
    if (command.kind === 'connect') return this.connect(command);
    if (this.state !== 'connected' && command.kind !== 'sync' && command.kind !== 'refuse') {
      throw new RefusedError('illegal-state', 'The client is not connected');
    }
    switch (command.kind) {
      case 'send':
        return this.send(command);
      case 'acknowledge':
        this.consumers.acknowledge(command, this.transactionOf(command));
        break;
      case 'widen':
        this.consumers.get(command.consumer)?.widen(command.count);
        break;
      case 'pull':
        // The message that it asks for may be one of this connection's own.
        this.progress.afterAll(() => this.consumers.get(command.consumer)?.pull(command.timeout));
        break;
      case 'setPrefetch':
        this.consumers.get(command.consumer)?.setPrefetch(command.prefetch);
        break;
      case 'addConsumer':
        return this.addConsumer(command);
      case 'removeConsumer':
        return this.removeConsumer(command);
      case 'addProducer':
        if (this.routesFor(command, command.destinations) === null) return;
        break;
      case 'createDestination':
        return this.askRegistry(command, this.creationOf(command.destination));
      case 'deleteDestination':
        return this.askRegistry(command, {
          kind: 'delete',
          destination: command.destination,
          owner: this.identity.connectionId,
        });
      case 'deleteSubscription':
        return this.askRegistry(command, {
          kind: 'deleteSubscription',
          clientId: this.identity.clientId,
          name: command.name,
        });
      case 'begin':
        this.begin(command);
        break;
      case 'commit':
        return this.commit(command);
      case 'rollback':
        this.sends.flush();
        this.endTransaction(command.transaction).rollBack(true);
        break;
      case 'refuse':
        return this.refuse(command, command.failure);
      case 'sync':
        break;
    }
    if (command.respond) this.consumers.afterAcknowledgements(this.concluding(command));
  }

  private connect(command: CommandOf<'connect'>): void {
    const { clientId, connectionId, reconnect } = command;
    if (this.state !== 'new') throw new RefusedError('illegal-state', 'The client is connected already');
    this.fence(command, (done) =>
      this.request(REGISTRY, { kind: 'register', clientId, connectionId, reconnect }, (failure) => {
        if (failure === null) {
          this.state = 'connected';
          this.identity = {
            clientId,
            connectionId,
            resends: reconnect ? 'does' : command.failsOver ? 'might' : 'never',
          };
          this.consumers.clientId = clientId;
          this.consumers.connectionId = connectionId;
        }
        done(failure);
      }),
    );
  }

  private send(command: CommandOf<'send'>): void {
    const { composite, respond } = command;
    const { timeStamping } = this.context.settings;
    const message = timeStamping ? restamp(command.message, timeStamping, this.context.now()) : command.message;
    const transaction = this.transactionOf(command);
    const route = composite === null ? this.context.routes.get(message.envelope.destination) : undefined;
    if (route) return this.sends.add(route, message, transaction, command, respond);

    const routes = this.routesFor(command, composite ?? [message.envelope.destination]);
    if (routes === null) return;
    gather(
      routes,
      (target, sent) => {
        const copy = Message.of({ ...message.envelope, destination: target.destination });
        this.sends.add(target, copy, transaction, command, sent);
      },
      // Without an answer to give, each batch reports its own failure.
      respond ?? (() => {}),
    );
  }

  private addConsumer(command: CommandOf<'addConsumer'>): void {
    // Made first, so that a consumer which is refused creates no destination.
    const consumer = this.consumers.create(command.consumer, command.options);
    const routes = this.routesFor(command, command.options.destinations.filter(needsRoute));
    if (routes !== null) this.fence(command, (done) => this.consumers.open(consumer, routes, done));
  }

  private removeConsumer(command: CommandOf<'removeConsumer'>): void {
    let unsynced: Failure | null = null;
    this.consumers.remove(command.consumer, command.lastSeen, true, (failure) => (unsynced = failure));
    if (command.respond)
      this.consumers.afterAcknowledgements((failure) => this.concluding(command)(unsynced ?? failure));
  }

  /** Returns null if some have to be created first; the command is then run again, before any other. */
  private routesFor(command: ClientCommand, destinations: readonly Destination[]): Route[] | null {
    const { routes } = this.context;
    const absent = destinations.filter((destination) => !routes.has(destination));
    if (absent.length === 0) return destinations.flatMap((destination) => routes.get(destination) ?? []);
    const deleted = absent.find(isTemporary);
    const mayCreateTemporaries = command.kind !== 'addConsumer' && this.context.settings.allowTempAutoCreationOnSend;
    if (deleted !== undefined && !mayCreateTemporaries)
      throw new RefusedError('destination-missing', missing(deleted).reason);
    this.commands.block();
    gather(
      absent,
      (destination, created) => this.request(REGISTRY, this.creationOf(destination), created),
      (failure) => {
        if (failure) this.refuse(command, failure);
        this.unblock(failure ? null : command);
      },
    );
    return null;
  }

  private creationOf(destination: Destination): Question<'create'> {
    return { kind: 'create', destination, owner: isTemporary(destination) ? this.identity.connectionId : null };
  }

  private begin({ transaction: name, mayRepeat }: CommandOf<'begin'>): void {
    if (this.transactions.has(name)) {
      if (mayRepeat) return;
      throw new RefusedError('illegal-state', `The transaction ${quote(name)} has been begun already`);
    }
    if (this.transactions.size >= MAX_TRANSACTIONS_PER_CONNECTION) {
      const reason = `A connection may have at most ${MAX_TRANSACTIONS_PER_CONNECTION} open transactions`;
      throw new RefusedError('limit-reached', reason);
    }
    this.transactions.set(name, new Transaction(this));
  }

  private commit(command: CommandOf<'commit'>): void {
    const transaction = this.endTransaction(command.transaction);
    if (!command.awaited) return this.fence(command, (done) => transaction.commit(done));
    this.unfinished.enter();
    this.progress.afterAll(() =>
      transaction.commit((failure) => {
        this.concluding(command)(failure);
        this.unfinished.leave();
      }),
    );
  }

  private transactionOf({ transaction: name }: { transaction: string | null }): Transaction | null {
    return name === null ? null : this.transactionNamed(name);
  }

  private transactionNamed(name: string): Transaction {
    const transaction = this.transactions.get(name);
    if (transaction) return transaction;
    throw new RefusedError('transaction-missing', `The transaction ${quote(name)} has not been begun`);
  }

  private endTransaction(name: string): Transaction {
    const transaction = this.transactionNamed(name);
    this.transactions.delete(name);
    return transaction;
  }

  private close(command: CommandOf<'close'>): void {
    const wasConnected = this.state === 'connected';
    if (this.state === 'closing') return command.respond?.(null);
    this.state = 'closing';
    this.commands.block();
    this.sends.flush();
    for (const transaction of this.transactions.values()) transaction.rollBack(false);
    this.transactions.clear();
    let unsynced: Failure | null = null;
    this.consumers.removeAll(command.lastSeen, command.orderly, (failure) => (unsynced ??= failure));

    const finish: Done = () => {
      this.context.retire(this);
      command.respond?.(unsynced);
      this.unblock(null);
    };
    const { clientId, connectionId } = this.identity;
    this.unfinished.whenIdle(() =>
      this.progress.afterAll(() => {
        if (wasConnected) this.request(REGISTRY, { kind: 'unregister', clientId, connectionId }, finish);
        else finish(null);
      }),
    );
  }

  private askRegistry(
    command: ClientCommand,
    question: Question<'create'> | Question<'delete'> | Question<'deleteSubscription'>,
  ): void {
    this.fence(command, (done) => this.request(REGISTRY, question, done));
  }

  /** Starts `work` once all earlier commands have taken effect, and holds back later ones until it has ended. */
  private fence(command: ClientCommand, work: (done: Done) => void): void {
    this.commands.block();
    this.consumers.afterAcknowledgements(() =>
      work((failure) => {
        this.concluding(command)(failure);
        this.unblock(null);
      }),
    );
  }

  private unblock(first: ClientCommand | null): void {
    this.commands.unblock(first);
    this.updateReading();
  }

  private refuse(command: ClientCommand, failure: Failure): void {
    if (
      (command.kind === 'send' || command.kind === 'acknowledge' || command.kind === 'refuse') &&
      command.transaction !== null
    ) {
      // An application that waits for the outcome can decide for itself.
      const isAwaited = command.kind === 'acknowledge' ? command.respond !== null : command.awaited === true;
      if (!isAwaited) this.transactions.get(command.transaction)?.doom(failure);
    }
    this.progress.afterAll(() => this.concluding(command)(failure));
  }

  private concluding({ respond }: ClientCommand): Respond {
    return (failure) => {
      if (respond) respond(failure);
      else if (failure) this.reportFailure(failure);
      this.updateReading();
    };
  }
}
