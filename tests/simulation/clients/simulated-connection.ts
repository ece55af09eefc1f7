import type { ClientConnection, ClientLink } from '../../../actors/client.js';
import type { Destination } from '../../../model/destination/destination.js';
import type { Failure } from '../../../model/errors.js';
import type { Command } from '../../actors/client.js';
import type { BulkOperation, SentMessage } from '../model/records.js';
import { violated } from '../model/violation.js';
import type { Schedulable } from '../simulated-broker.js';
import type { Simulation } from '../simulation.js';
import type { SimulatedClient } from './simulated-client.js';
import type { SimulatedConsumer } from './simulated-consumer.js';

/** One connection of a client. It takes the place of a protocol handler, and never waits for an answer. */
export class SimulatedConnection implements ClientLink, Schedulable {
  /** `closing` is an orderly close. The answers on a `lost` connection never reach the client. */
  state: 'open' | 'closing' | 'lost' | 'closed' = 'open';
  isConnected = false;
  congested = false;
  isReading = true;
  hasOutput = false;
  /** The consumers that have not been told to close. */
  consumers: SimulatedConsumer[] = [];
  readonly unanswered = new Set<Command>();
  /** One-way sends. The answer to a later request confirms them. */
  unconfirmed: SentMessage[] = [];
  temporaryQueue: Destination | null = null;
  /** Called once the broker has closed the connection, or has crashed. */
  readonly whenEnded: (() => void)[] = [];
  private readonly connection: ClientConnection;
  private hasHeardOfFailure = false;
  private lastAnswered = 0;
  private lastRefusedAt = 0;

  constructor(
    readonly simulation: Simulation,
    readonly client: SimulatedClient,
    readonly connectionId: string,
    reconnect: boolean,
  ) {
    const { broker, random } = simulation;
    this.connection = broker.shard(random.below(broker.stages.systems.length)).connect(this);
    broker.register(this);
    simulation.connections.add(this);
    const { clientId, failsOver } = client;
    this.ask({ kind: 'connect', clientId, connectionId, reconnect, failsOver }, () => {
      this.isConnected = true;
    });
  }

  get isReady() {
    return this.hasOutput && !this.congested && this.state === 'open';
  }

  /** Drains the socket's output. */
  run() {
    this.hasOutput = false;
    for (const consumer of this.consumers) consumer.drained();
    this.connection.outputDrained();
  }

  setReading(reading: boolean) {
    if (!reading) this.simulation.coverage.count('connection: not read');
    this.isReading = reading;
  }

  reportFailure(failure: Failure) {
    this.simulation.trace?.(`${this.connectionId} hears of ${failure.code}: ${failure.reason}`);
    this.simulation.checkFailureIsJustified(failure, SEND_FAILURES);
    this.hasHeardOfFailure = true;
  }

  disconnect(reason: string) {
    if (this.state === 'open') violated('liveness', `${this.connectionId} was disconnected: ${reason}`);
    if (this.state !== 'closed') this.submitClose(false);
  }

  submitOneWay(command: Command) {
    this.simulation.trace?.(`${this.connectionId} tells: ${describe(command)}`);
    this.connection.submit({ ...command, respond: null });
  }

  /** `mayFailWith` lists the failure codes that the run's faults can justify for this command. */
  ask(command: Command, then?: (failure: Failure | null) => void, mayFailWith: readonly Failure['code'][] = []) {
    const { simulation } = this;
    const { model } = simulation;
    const askedAt = model.tick();
    // A blocked send, or a commit that its session waits for, does not delay other answers.
    const mayLag =
      (command.kind === 'send' && simulation.plan.uses.limits) ||
      (command.kind === 'commit' && command.awaited) ||
      ['advanceBranch', 'listBranches', 'close'].includes(command.kind);
    const coversSends = !simulation.plan.uses.limits || (command.kind === 'close' && command.orderly);
    const covered = coversSends ? this.unconfirmed.splice(0) : [];
    simulation.trace?.(`${this.connectionId} asks [${askedAt}]: ${describe(command)}`);
    this.unanswered.add(command);
    const respond = (answer: Failure | null) => {
      // An acknowledgement whose dead letter finds no space stays unconfirmed, as after a failed store write.
      const lacksRoom = answer?.reason.includes('no room for the dead letters') === true && simulation.plan.uses.limits;
      if (lacksRoom) model.hasStoreFailed = true;
      const failure: Failure | null = lacksRoom ? { ...answer, code: 'store-failed' } : answer;
      simulation.trace?.(`${this.connectionId} hears [${askedAt}]: ${failure ? failure.reason : 'done'}`);
      if (!this.unanswered.delete(command)) violated('order', `"${command.kind}" was answered twice`);
      if (!mayLag && askedAt < this.lastAnswered) violated('order', `the answer to "${command.kind}" was overtaken`);
      if (!mayLag) this.lastAnswered = askedAt;
      if (failure) this.lastRefusedAt = model.tick();
      if (failure) simulation.checkFailureIsJustified(failure, [...mayFailWith, 'store-failed']);
      if (!this.hasHeardOfFailure) for (const sent of covered) model.accept(sent);
      then?.(failure);
    };
    this.connection.submit({ ...command, respond });
  }

  /** Sends a request whose answer confirms these consumers' earlier acknowledgements. */
  askConfirmingAcks(command: Command, consumers: readonly SimulatedConsumer[], then?: () => void) {
    const { model } = this.simulation;
    const acknowledging = consumers.filter(({ options }) => !options.autoAcknowledge);
    const acks = acknowledging.flatMap((consumer) => consumer.unconfirmed.splice(0));
    const askedAt = model.tick();
    const closing = consumers.filter(({ isClosing }) => isClosing);
    const onAnswer = (failure: Failure | null) => {
      // Only the consumer's close confirms an automatic acknowledgement.
      for (const consumer of closing) acks.push(...consumer.unconfirmed.splice(0));
      // If the acknowledgements failed to sync, an earlier answer may have reported the failure.
      if (failure === null && (this.lastRefusedAt < askedAt || !model.hasStoreFailed)) {
        for (const ack of acks) model.checkSettled(ack, 'no-return', `"${command.kind}" was confirmed`);
      }
      then?.();
    };
    this.ask(command, onAnswer);
  }

  setCongested(congested: boolean) {
    if (congested) this.simulation.coverage.count('fault: client stops reading');
    this.hasOutput ||= this.congested;
    this.congested = congested;
  }

  makeTemporaryQueue() {
    if (this.temporaryQueue !== null) return;
    this.temporaryQueue = `temp-queue://${this.connectionId}:${this.simulation.model.tick()}`;
    this.ask({ kind: 'createDestination', destination: this.temporaryQueue });
  }

  close() {
    this.abandon('closing');
    this.submitClose(true);
  }

  /** Breaks the socket. If `noticed` is false, the broker finds out only when the client reconnects. */
  lose(noticed: boolean) {
    this.abandon('lost');
    if (noticed) this.submitClose(false);
  }

  /** Call when the broker has closed the connection, or has crashed. */
  end() {
    if (this.state === 'closed') return;
    const { simulation } = this;
    this.abandon('closed');
    for (const consumer of simulation.consumers) {
      if (consumer.connection === this) consumer.closedAt = Math.min(consumer.closedAt, simulation.model.tick());
    }
    simulation.broker.unregister(this);
    for (const action of this.whenEnded) action();
  }

  private submitClose(orderly: boolean) {
    const command = { kind: 'close', orderly, lastSeen: orderly ? 'none' : 'unknown' } as const;
    this.askConfirmingAcks(command, orderly ? this.consumers : [], () => this.end());
  }

  private abandon(state: SimulatedConnection['state']) {
    const { temporaryQueue, simulation } = this;
    if (this.state === 'open') {
      for (const consumer of this.consumers)
        consumer.beginClose(state === 'closing' ? 'none' : 'unknown', state === 'closing');
      this.client.transactions.interrupt(this);
      if (temporaryQueue !== null)
        simulation.model.bulkOperations.push(deletionOf((location) => location === temporaryQueue));
    }
    this.state = state;
  }
}

export const SEND_FAILURES = ['limit-reached', 'store-failed', 'destination-missing'] as const;

export function deletionOf(concerns: BulkOperation['concerns']): BulkOperation {
  return { action: 'delete', concerns, selects: () => true, to: null, endedAt: Infinity };
}

function describe(command: Command) {
  return JSON.stringify(command, (key, value) => {
    if (key === 'consumer') return value.name;
    if (key !== 'message') return value === null || value === false ? undefined : value;
    const { sequence, producerId, destination, persistent, priority, expiration, properties, headers } = value.envelope;
    const traits = [
      persistent ? 'persistent' : 'transient',
      `priority ${priority}`,
      ...(properties ?? []),
      headers.groupId,
    ];
    return `m${sequence} of ${producerId} to ${destination}, expiring at ${expiration}: ${traits.join(' ')}`;
  });
}
