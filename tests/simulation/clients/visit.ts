import type { ClientConnection, ClientLink } from '../../../actors/client.js';
import type { Destination } from '../../../model/destination.js';
import type { Failure } from '../../../model/errors.js';
import type { Command } from '../../actors/client.js';
import type { Mover } from '../machine.js';
import type { Chore, Sent } from '../model/records.js';
import { broken } from '../model/violation.js';
import type { World } from '../world.js';
import type { Reader } from './reader.js';
import type { User } from './user.js';

/** One connection of one user. It stands where a protocol would, and never waits for an answer. */
export class Visit implements ClientLink, Mover {
  /** `closing` is an orderly close. A connection that is `lost` is one whose answers no client hears. */
  state: 'open' | 'closing' | 'lost' | 'closed' = 'open';
  isConnected = false;
  congested = false;
  isReading = true;
  hasOutput = false;
  /** Those that have not been told to close. */
  readers: Reader[] = [];
  readonly unanswered = new Set<Command>();
  /** Sends that asked for no answer. A later answer speaks for them. */
  unconfirmed: Sent[] = [];
  temporaryQueue: Destination | null = null;
  /** Called once the broker has let go of it, or has crashed. */
  readonly whenEnded: (() => void)[] = [];
  private readonly connection: ClientConnection;
  private hasHeardOfFailure = false;
  private lastAnswered = 0;
  private lastRefusedAt = 0;

  constructor(
    readonly world: World,
    readonly user: User,
    readonly connectionId: string,
    reconnect: boolean,
  ) {
    const { machine, chance } = world;
    this.connection = machine.shard(chance.below(machine.stages.systems.length)).connect(this);
    machine.join(this);
    world.visits.add(this);
    const { clientId, failsOver } = user;
    this.ask({ kind: 'connect', clientId, connectionId, reconnect, failsOver }, () => {
      this.isConnected = true;
    });
  }

  get isReady() {
    return this.hasOutput && !this.congested && this.state === 'open';
  }

  /** The socket takes all that has been written. */
  move() {
    this.hasOutput = false;
    for (const reader of this.readers) reader.drained();
    this.connection.outputDrained();
  }

  setReading(reading: boolean) {
    if (!reading) this.world.coverage.count('connection: not read');
    this.isReading = reading;
  }

  reportFailure(failure: Failure) {
    this.world.trace?.(`${this.connectionId} hears of ${failure.code}: ${failure.reason}`);
    this.world.expect(failure, SEND_FAILURES);
    this.hasHeardOfFailure = true;
  }

  disconnect(reason: string) {
    if (this.state === 'open') broken('liveness', `${this.connectionId} was disconnected: ${reason}`);
    if (this.state !== 'closed') this.submitClose(false);
  }

  tell(command: Command) {
    this.world.trace?.(`${this.connectionId} tells: ${describe(command)}`);
    this.connection.submit({ ...command, respond: null });
  }

  /** `mayFailWith` are the refusals that can be right, given the faults that the run has. */
  ask(command: Command, then?: (failure: Failure | null) => void, mayFailWith: readonly Failure['code'][] = []) {
    const { world } = this;
    const { model } = world;
    const askedAt = model.tick();
    // A send that is parked, and a commit that its session waits for, hold up no other answer.
    const mayLag =
      (command.kind === 'send' && world.plan.uses.limits) ||
      (command.kind === 'commit' && command.awaited) ||
      ['advanceBranch', 'listBranches', 'close'].includes(command.kind);
    const coversSends = !world.plan.uses.limits || (command.kind === 'close' && command.orderly);
    const covered = coversSends ? this.unconfirmed.splice(0) : [];
    world.trace?.(`${this.connectionId} asks [${askedAt}]: ${describe(command)}`);
    this.unanswered.add(command);
    const respond = (answer: Failure | null) => {
      // Acknowledgements whose dead letters find no room are as unconfirmed as those that the store has failed to write.
      const lacksRoom = answer?.reason.includes('no room for the dead letters') === true && world.plan.uses.limits;
      if (lacksRoom) model.hasStoreFailed = true;
      const failure: Failure | null = lacksRoom ? { ...answer, code: 'store-failed' } : answer;
      world.trace?.(`${this.connectionId} hears [${askedAt}]: ${failure ? failure.reason : 'done'}`);
      if (!this.unanswered.delete(command)) broken('order', `"${command.kind}" was answered twice`);
      if (!mayLag && askedAt < this.lastAnswered) broken('order', `the answer to "${command.kind}" was overtaken`);
      if (!mayLag) this.lastAnswered = askedAt;
      if (failure) this.lastRefusedAt = model.tick();
      if (failure) world.expect(failure, [...mayFailWith, 'store-failed']);
      if (!this.hasHeardOfFailure) for (const sent of covered) model.accept(sent);
      then?.(failure);
    };
    this.connection.submit({ ...command, respond });
  }

  /** Asks something whose answer covers these readers' acknowledgements so far. */
  askCovering(command: Command, readers: readonly Reader[], then?: () => void) {
    const { model } = this.world;
    const acknowledging = readers.filter(({ options }) => !options.autoAcknowledge);
    const claims = acknowledging.flatMap((reader) => reader.unconfirmed.splice(0));
    const askedAt = model.tick();
    const leaving = readers.filter(({ isLeaving }) => isLeaving);
    const onAnswer = (failure: Failure | null) => {
      // What is consumed without an acknowledgement is covered by its consumer's close alone.
      for (const reader of leaving) claims.push(...reader.unconfirmed.splice(0));
      // If syncing them failed, the client may have heard so in an earlier answer.
      if (failure === null && (this.lastRefusedAt < askedAt || !model.hasStoreFailed)) {
        for (const claim of claims) model.checkSettled(claim, 'no-return', `"${command.kind}" was confirmed`);
      }
      then?.();
    };
    this.ask(command, onAnswer);
  }

  setCongested(congested: boolean) {
    if (congested) this.world.coverage.count('fault: client stops reading');
    this.hasOutput ||= this.congested;
    this.congested = congested;
  }

  makeTemporaryQueue() {
    if (this.temporaryQueue !== null) return;
    this.temporaryQueue = `temp-queue://${this.connectionId}:${this.world.model.tick()}`;
    this.ask({ kind: 'createDestination', destination: this.temporaryQueue });
  }

  close() {
    this.abandon('closing');
    this.submitClose(true);
  }

  /** The socket breaks. If the broker has not `noticed`, it finds out when the client connects again. */
  lose(noticed: boolean) {
    this.abandon('lost');
    if (noticed) this.submitClose(false);
  }

  /** The broker has let go of it, or has crashed. */
  end() {
    if (this.state === 'closed') return;
    const { world } = this;
    this.abandon('closed');
    for (const reader of world.readers) {
      if (reader.visit === this) reader.leftAt = Math.min(reader.leftAt, world.model.tick());
    }
    world.machine.leave(this);
    for (const action of this.whenEnded) action();
  }

  private submitClose(orderly: boolean) {
    const command = { kind: 'close', orderly, lastSeen: orderly ? 'none' : 'unknown' } as const;
    this.askCovering(command, orderly ? this.readers : [], () => this.end());
  }

  private abandon(state: Visit['state']) {
    const { temporaryQueue, world } = this;
    if (this.state === 'open') {
      for (const reader of this.readers) reader.leave(state === 'closing' ? 'none' : 'unknown', state === 'closing');
      this.user.work.interrupt(this);
      if (temporaryQueue !== null) world.model.chores.push(deletionOf((place) => place === temporaryQueue));
    }
    this.state = state;
  }
}

export const SEND_FAILURES = ['limit-reached', 'store-failed', 'destination-missing'] as const;

export function deletionOf(concerns: Chore['concerns']): Chore {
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
