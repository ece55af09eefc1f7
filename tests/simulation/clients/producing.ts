import type { Destination } from '../../../model/destination.js';
import { NO_HEADERS } from '../../../model/envelope.js';
import { Message } from '../../../model/message.js';
import type { Command } from '../../actors/client.js';
import { RESTLESS_GROUP } from '../model/deliveries.js';
import type { Draft, Sent, Transaction } from '../model/records.js';
import { broken } from '../model/violation.js';
import { FLEETING, FORWARDER, SCHEDULER, targetsOf, VIRTUAL_TOPIC } from '../names.js';
import type { World } from '../world.js';
import type { User } from './user.js';
import { SEND_FAILURES } from './visit.js';

export interface Send {
  readonly sent: Sent;
  readonly command: Command;
}

/** A user's sends, and its resends after a failover. */
export class Producing {
  /** Those whose answers the client lacks, and the last few before them, whose answers may have been lost. */
  private resendable: (Send & { isAnswered: boolean })[] = [];

  constructor(
    private readonly world: World,
    private readonly user: User,
  ) {}

  send() {
    const { chance } = this.world;
    const names = this.chooseNames();
    const transaction = chance.oneIn(3) ? this.user.work.current() : null;
    for (let count = chance.pick([1, 1, 1, 3, 6]); count > 0; count--) this.sendOne(names, transaction);
  }

  resend() {
    const { world } = this;
    const firstUnanswered = this.resendable.findIndex(({ isAnswered }) => !isAnswered);
    const heard = firstUnanswered === -1 ? this.resendable.length : firstUnanswered;
    for (const send of this.resendable.splice(0).slice(Math.max(0, heard - world.chance.below(3)))) {
      const isStored = [...send.sent.copies.values()].some((copy) => copy.wasStored);
      world.coverage.count(isStored ? 'resend: had been stored' : 'resend: had been lost');
      world.model.resend(send.sent);
      this.ask({ sent: send.sent, command: afresh(send.command) }, true);
    }
  }

  forgetUnanswered() {
    this.resendable = [];
  }

  cancelJob() {
    const { model, chance, coverage } = this.world;
    const jobs = model.copies.filter(
      ({ place, isStored, sent }) => place === SCHEDULER && isStored && !sent.isCancelled,
    );
    if (jobs.length === 0) return;
    const job = chance.pick(jobs);
    job.sent.isCancelled = true;
    const order = ['AMQ_SCHEDULER_ACTION', 'REMOVE', 'scheduledJobId', job.sent.id ?? ''];
    const message = Message.of({
      ...this.envelopeOf(job.sent.draft, 'topic://ActiveMQ.Scheduler.Management'),
      properties: order,
    });
    const onAnswer = (failure: unknown) => {
      if (failure === null && job.isStored) broken('no-return', `${job.name} is on disk after its removal`);
      coverage.count('job: removed');
    };
    this.user.visit.ask({ kind: 'send', message, composite: null, transaction: null }, onAnswer, SEND_FAILURES);
  }

  private chooseNames(): Destination[] {
    const { chance, plan, visits } = this.world;
    const { uses } = plan;
    if (uses.temporary && chance.oneIn(8)) {
      const temporaries = [...visits].flatMap(({ temporaryQueue }) => temporaryQueue ?? []);
      if (temporaries.length > 0) return [chance.pick(temporaries.slice(-3))];
    }
    if (uses.fleeting && chance.oneIn(5)) return [chance.pick(FLEETING)];
    const choices: Destination[] = [...plan.queues];
    if (uses.topics || uses.durables) choices.push(...plan.topics);
    if (uses.virtual) choices.push(chance.pick([FORWARDER, VIRTUAL_TOPIC]));
    const names = new Set([chance.pick(choices)]);
    if (uses.composites && chance.oneIn(4)) names.add(chance.pick(choices));
    return [...names];
  }

  private sendOne(names: readonly Destination[], transaction: Transaction | null) {
    const { chance, plan, model, coverage } = this.world;
    const { uses } = plan;
    const { visit, failsOver, clientId, work } = this.user;
    const isLasting = !names.some((name) => name.startsWith('temp') || name.startsWith('queue://X.'));
    const persistent = !names[0]?.startsWith('temp') && !(uses.transient && chance.oneIn(2));
    const isAwaited = chance.oneIn(transaction ? 6 : 2);
    const isResendable = failsOver && isAwaited && persistent && isLasting && transaction === null;

    const isScheduled = uses.scheduler && isLasting && chance.oneIn(6);
    const mayRepeat = persistent && names.every((name) => name.startsWith('queue://Q.'));
    const isRed = chance.oneIn(2);
    const expires = uses.expiry && !isScheduled && !isResendable && chance.oneIn(4);
    const session = transaction ? work.session : 'plain';
    const draft: Draft = {
      number: model.tick(),
      clientId,
      connectionId: visit.connectionId,
      producerId: `${visit.connectionId}:${session}:1`,
      targets: targetsOf(names, isRed),
      persistent,
      priority: uses.priorities ? chance.pick([0, 4, 4, 9]) : 4,
      isRed,
      group: uses.groups ? chance.pick([null, 'g', 'h', RESTLESS_GROUP]) : null,
      bodyBytes: chance.pick(plan.bodyBytes),
      expiresAt: expires ? model.now() + chance.pick([-1, 0, 5, 50, 1500]) : Infinity,
      schedule: isScheduled ? { delay: chance.pick([1, 30, 1500]), repeat: mayRepeat ? chance.below(3) : 0 } : null,
      transaction,
    };
    const sent = model.send(draft);
    const command: Command = {
      kind: 'send',
      message: Message.of(this.envelopeOf(draft, chance.pick(names))),
      composite: names.length > 1 ? names : null,
      transaction: transaction?.name ?? null,
      awaited: isAwaited,
    };
    coverage.count(persistent ? 'send: persistent' : 'send: not persistent');
    if (names.length > 1) coverage.count('send: composite');
    if (names.includes(FORWARDER)) coverage.count('send: forwarded');
    if (names.includes(VIRTUAL_TOPIC)) coverage.count('send: virtual topic');
    if (names[0]?.startsWith('temp')) coverage.count('send: temporary queue');

    if (transaction) work.noteSend({ sent, command }, persistent && isLasting && !isAwaited && !expires);
    if (isAwaited) return this.ask({ sent, command }, isResendable);
    if (transaction) sent.isAdmitted = true;
    else visit.unconfirmed.push(sent);
    visit.tell(command);
  }

  private ask({ sent, command }: Send, isResendable: boolean) {
    const { model, coverage } = this.world;
    const { visit } = this.user;
    const entry = { sent, command, isAnswered: false };
    if (isResendable) this.resendable.push(entry);
    const onAnswer = (failure: unknown) => {
      const isHeard = visit.state !== 'lost';
      entry.isAnswered = isHeard;
      if (failure === null && sent.transaction) sent.isAdmitted = true;
      else if (failure === null) model.accept(sent);
      else if (isHeard || !isResendable) {
        coverage.count('send: refused');
        // The client has heard this answer, and so all before it.
        this.resendable = this.resendable.filter(({ isAnswered }) => !isAnswered);
        model.refuse(sent);
      }
    };
    visit.ask(command, onAnswer, SEND_FAILURES);
  }

  private envelopeOf(draft: Draft, destination: Destination) {
    const { number, schedule, group, expiresAt } = draft;
    const now = this.world.model.now();
    const body = Buffer.allocUnsafe(draft.bodyBytes).fill(number % 256);
    body.writeUInt32LE(number);
    const properties = ['colour', draft.isRed ? 'red' : 'blue'];
    if (schedule) properties.push('AMQ_SCHEDULED_DELAY', String(schedule.delay));
    if (schedule?.repeat)
      properties.push('AMQ_SCHEDULED_PERIOD', '40', 'AMQ_SCHEDULED_REPEAT', String(schedule.repeat));
    const groupSequence = group === RESTLESS_GROUP ? this.world.chance.pick([-1, 1, 2]) : 0;
    return {
      destination,
      producerId: draft.producerId,
      sequence: number,
      persistent: draft.persistent,
      priority: draft.priority,
      timestamp: now,
      expiration: expiresAt === Infinity ? 0 : expiresAt,
      brokerInTime: now,
      properties,
      bodyType: 'bytes',
      compressed: false,
      body,
      headers: group === null ? NO_HEADERS : { ...NO_HEADERS, groupId: group, groupSequence },
    } as const;
  }
}

/** As a client's bytes would arrive again: with nothing of the memory account of a broker that has crashed. */
function afresh(command: Send['command']) {
  return command.kind === 'send' ? { ...command, message: Message.of(command.message.envelope) } : command;
}
