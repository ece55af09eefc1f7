import { RefusedError, type Failure } from '../../model/errors.js';
import { MAX_UNANSWERED_REQUESTS } from '../../model/limits.js';
import type { ClientCommand, ClientConnection, ClientLink, CommandOf, Respond } from '../client.js';
import { needsRoute } from '../consumer/attachments.js';
import { Actor, type Done } from '../system/actor.js';
import { REGISTRY } from '../system/address.js';
import type { Context } from '../system/context.js';
import { Latch } from '../system/latch.js';
import type { Incoming, Question, Sender } from '../system/mail.js';
import type { Steps } from '../system/pacer.js';
import { Progress } from '../system/progress.js';
import type { Report } from '../system/reports.js';
import { creationOf, routesFor } from './addressing.js';
import type { CommandHost } from './command-host.js';
import { CommandQueue } from './command-queue.js';
import { Consumers } from './consumers.js';
import { Presence } from './presence.js';
import { Producers } from './producers.js';
import { Rights } from './rights.js';
import { SendRouter } from './send-router.js';
import { Sends, type SendingConnection } from './sends.js';
import { Transactions } from './transactions.js';

/** For the pacer: opening or closing a connection, with its socket but without its consumers. */
const CONNECTION_COST = 4;

/** One client. It runs the client's commands in order, and answers each only when all before it have taken effect. */
export class Connection extends Actor implements ClientConnection, SendingConnection, CommandHost {
  identity: Sender = { clientId: '', connectionId: '', resends: 'never' };
  rights = new Rights(this.context.settings.authorization, null);
  destinationsAskedFor = 0;
  readonly progress = new Progress(() => this.updateReading());
  /** Sends and commits that a close has to wait for, parked or not. */
  readonly unfinished = new Latch();
  private state: 'new' | 'connected' | 'closing' = 'new';
  private readonly commands = new CommandQueue((command) => this.run(command));
  private readonly sends = new Sends(this);
  private readonly consumers: Consumers;
  private readonly producers = new Producers(this.context);
  private readonly router = new SendRouter(this, this.sends);
  private readonly transactions = new Transactions(this, this.sends, this.progress);
  private readonly presence = new Presence(this.context, []);
  /** Answers that were due while the client was not reading. */
  private unreadAnswers = 0;
  /** A list of XA branches is long, and asking for it costs the client nothing. */
  private hasUnreadList = false;
  private isReading = true;
  private origin = { peer: '', protocol: '', connectedAt: 0 };

  constructor(
    context: Context,
    private readonly link: ClientLink,
  ) {
    super(context, context.newAddress());
    this.consumers = new Consumers(context, link, this.progress);
  }

  submit(command: ClientCommand): void {
    if (command.kind === 'close' && !command.orderly) this.sends.dropParked();
    const mayBeAnswered = command.respond !== null || command.kind === 'pull' || command.kind === 'setPrefetch';
    if (mayBeAnswered && this.link.congested) this.unreadAnswers++;
    this.commands.submit(command);
    this.updateReading();
  }

  outputDrained(): void {
    this.unreadAnswers = 0;
    this.hasUnreadList = false;
    this.consumers.outputDrained();
    this.updateReading();
  }

  receive(mail: Incoming): void {
    switch (mail.kind) {
      case 'parked':
        return this.sends.parked(mail.token);
      case 'evict':
        return this.link.disconnect(mail.reason);
      case 'seal':
        return this.transactions.seal(mail);
      case 'leaveBranch':
        return this.transactions.leaveBranch(mail);
      default:
        this.unexpected(mail);
    }
  }

  override report(): Report | null {
    if (this.state !== 'connected') return null;
    const producers = this.producers.list();
    const view = {
      id: this.identity.connectionId,
      clientId: this.identity.clientId,
      userName: this.rights.principal?.userName ?? null,
      ...this.origin,
      consumers: this.consumers.shownCount,
      producers: producers.length,
      openTransactions: this.transactions.openCount,
      isHeldBack: !this.sends.hasCredit,
      isCongested: this.link.congested,
    };
    return { kind: 'connection', address: this.address, view, producers };
  }

  succeed(command: ClientCommand): void {
    if (command.respond) this.consumers.afterAcknowledgements(this.concluding(command));
  }

  fence(command: ClientCommand, work: (done: Done) => void): void {
    this.commands.block();
    this.consumers.afterAcknowledgements(() =>
      work((failure) => {
        this.concluding(command)(failure);
        this.unblock(null);
      }),
    );
  }

  inTurn(command: ClientCommand, work: (done: Done) => void): void {
    this.unfinished.enter();
    this.progress.afterAll(() =>
      work((failure) => {
        this.concluding(command)(failure);
        this.unfinished.leave();
      }),
    );
  }

  holdBack(work: (resume: () => void) => void): void {
    this.commands.block();
    work(() => this.unblock(null));
  }

  retryAfter(command: ClientCommand, work: (done: Done) => void): void {
    this.commands.block();
    work((failure) => {
      if (failure) this.refuse(command, failure);
      this.unblock(failure ? null : command);
    });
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
    if (command.kind === 'close' || command.kind === 'logOut') return this.close(command);
    if (command.kind === 'connect') return this.connect(command);
    if (this.state !== 'connected' && command.kind !== 'sync' && command.kind !== 'refuse') {
      throw new RefusedError('illegal-state', 'The client is not connected');
    }
    switch (command.kind) {
      case 'send':
        if (this.transactions.isReplayed(command.transaction)) break;
        return this.send(command);
      case 'acknowledge':
        if (this.transactions.isReplayed(command.transaction)) break;
        this.consumers.acknowledge(command, this.transactions.enter(command));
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
        return this.addProducer(command);
      case 'removeProducer':
        this.producers.remove(command.id);
        break;
      case 'createDestination': {
        const refusal = this.rights.refusalOf('admin', command.destination);
        return this.askRegistry(command, { ...creationOf(this, command.destination), refusal });
      }
      case 'deleteDestination': {
        const { destination } = command;
        this.rights.require('admin', [destination]);
        return this.askRegistry(command, { kind: 'delete', destination, owner: this.identity.connectionId });
      }
      case 'deleteSubscription':
        return this.askRegistry(command, {
          kind: 'deleteSubscription',
          byClient: true,
          clientId: this.identity.clientId,
          name: command.name,
        });
      case 'begin':
        return this.transactions.begin(command);
      case 'commit':
        return this.transactions.commit(command);
      case 'rollback':
        return this.transactions.rollBack(command);
      case 'beginBranch':
        return this.transactions.beginBranch(command);
      case 'endBranchWork':
        return this.transactions.endBranchWork(command);
      case 'advanceBranch':
        return this.transactions.advanceBranch(command);
      case 'listBranches':
        if (this.hasUnreadList && this.link.congested) {
          throw new RefusedError('limit-reached', 'The client has yet to read the last list of XA branches');
        }
        return this.transactions.listBranches(command, () => (this.hasUnreadList = true));
      case 'listSubscriptions':
        return this.listSubscriptions(command);
      case 'refuse':
        return this.refuse(command, command.failure);
      case 'sync':
        break;
    }
    this.succeed(command);
  }

  private connect(command: CommandOf<'connect'>): void {
    const { clientId, connectionId, reconnect, principal = null } = command;
    if (this.state !== 'new') throw new RefusedError('illegal-state', 'The client is connected already');
    const register = (done: Done): number => {
      this.request(REGISTRY, { kind: 'register', clientId, connectionId, reconnect, principal }, (failure) => {
        if (failure === null) this.admit(command);
        done(failure);
      });
      return CONNECTION_COST;
    };
    // In line with the closes, one of which may be about to free its client id.
    this.fence(command, (done) => this.context.pacer.runOnce(() => register(done)));
  }

  private admit(command: CommandOf<'connect'>): void {
    const { clientId, connectionId, reconnect, failsOver, principal, peer = '', protocol = '' } = command;
    this.origin = { peer, protocol, connectedAt: this.context.now() };
    this.state = 'connected';
    this.identity = { clientId, connectionId, resends: reconnect ? 'does' : failsOver ? 'might' : 'never' };
    this.rights = new Rights(this.context.settings.authorization, principal ?? null);
    this.consumers.clientId = clientId;
    this.consumers.connectionId = connectionId;
    this.presence.announce({
      about: 'connection',
      id: connectionId,
      clientId,
      userName: principal?.userName ?? null,
      peer,
    });
  }

  private send(command: CommandOf<'send'>): void {
    const transaction = this.transactions.enter(command);
    const isStamped = transaction !== null && command.imported !== true;
    this.router.send(isStamped ? { ...command, message: transaction.stamp(command.message) } : command, transaction);
  }

  private addProducer(command: CommandOf<'addProducer'>): void {
    this.rights.require('write', command.destinations);
    this.producers.check(command);
    const needed = command.destinations.filter((destination) => !this.router.isService(destination));
    const routes = routesFor(this, command, needed, 'client');
    if (routes === null) return;
    this.producers.add(command, routes);
    this.succeed(command);
  }

  private addConsumer(command: CommandOf<'addConsumer'>): void {
    const { destinations } = command.options;
    this.rights.require('read', destinations);
    // Made first, so that a consumer which is refused creates no destination.
    const consumer = this.consumers.create(command.consumer, command.options);
    const needed = destinations.filter((destination) => needsRoute(destination, this.context.forwarding));
    const routes = routesFor(this, command, needed, 'client');
    if (routes === null) return;
    const presence = new Presence(this.context, routes);
    this.fence(command, (done) => this.consumers.open(consumer, routes, presence, done));
  }

  private removeConsumer(command: CommandOf<'removeConsumer'>): void {
    let unsynced: Failure | null = null;
    this.consumers.remove(command.consumer, command.lastSeen, true, (failure) => (unsynced = failure));
    if (command.respond)
      this.consumers.afterAcknowledgements((failure) => this.concluding(command)(unsynced ?? failure));
  }

  private close(command: CommandOf<'close' | 'logOut'>): void {
    const wasConnected = this.state === 'connected';
    if (this.state === 'closing') return command.respond?.(null);
    this.state = 'closing';
    this.commands.block();
    this.sends.flush();
    this.transactions.abandonAll();
    this.consumers.stopAll();
    this.context.pacer.run(this.closeInSteps(command, wasConnected));
  }

  private *closeInSteps(command: CommandOf<'close' | 'logOut'>, wasConnected: boolean): Steps {
    let unsynced: Failure | null = null;
    const isHeard = command.kind === 'logOut' || command.orderly;
    yield* this.consumers.removeAll(command.lastSeen, isHeard, (failure) => (unsynced ??= failure));
    yield* this.producers.removeAll();
    if (wasConnected) this.presence.end();

    const finish: Done = () => {
      if (command.kind === 'logOut') this.state = 'new';
      else this.context.retire(this);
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
    yield CONNECTION_COST;
  }

  private listSubscriptions(command: CommandOf<'listSubscriptions'>): void {
    this.rights.requireAdministrator('list durable subscriptions');
    if (this.hasUnreadList && this.link.congested) {
      throw new RefusedError('limit-reached', 'The client has yet to read the last list that it asked for');
    }
    this.fence(command, (done) =>
      this.ask(REGISTRY, { kind: 'listDurables', destination: null }, (outcome) => {
        if (outcome.failure === null) command.found(outcome.value.map(({ record }) => record));
        this.hasUnreadList = true;
        done(outcome.failure);
      }),
    );
  }

  private askRegistry(
    command: ClientCommand,
    question: Question<'create'> | Question<'delete'> | Question<'deleteSubscription'>,
  ): void {
    this.fence(command, (done) => this.request(REGISTRY, question, done));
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
      if (!isAwaited) this.transactions.doom(command.transaction, failure);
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
