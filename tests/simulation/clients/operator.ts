import type { ChoreResult, MessageFilter } from '../../../model/administration.js';
import type { Destination } from '../../../model/destination.js';
import { RefusedError, type Failure } from '../../../model/errors.js';
import type { Chore, Copy } from '../model/records.js';
import { broken } from '../model/violation.js';
import { FLEETING, isLetterQueue, RED, sidingOf } from '../names.js';
import type { World } from '../world.js';
import { deletionOf, type Visit } from './visit.js';

interface Order {
  readonly action: 'purge' | 'move' | 'retry';
  readonly queue: Destination;
  readonly to: Destination | null;
  readonly filter: MessageFilter;
  readonly selects: (copy: Copy) => boolean;
}

/** Purges, moves and retries through the administration, one at a time, and deletes destinations. */
export class Operator {
  isBusy = false;
  /** Those that may still be doing something, though nobody waits for them. */
  private lingering: Chore[] = [];

  constructor(private readonly world: World) {}

  work() {
    const { model, machine, chance } = this.world;
    if (this.isBusy) return;
    const order = this.chooseOrder();
    const { action, queue, to, filter, selects } = order;
    const limit = chance.pick([undefined, undefined, 2]);
    const startedAt = model.tick();
    const covered = model.copies
      .filter((copy) => copy.place === queue && selects(copy) && model.hasWaitedSince(copy, startedAt))
      .map((copy) => ({ copy, moves: copy.moves }));
    const chore: Chore = { action, concerns: (place) => place === queue, selects, to, endedAt: Infinity };
    model.chores.push(chore);
    this.lingering.push(chore);
    this.isBusy = true;
    this.world.trace?.(`operator: ${JSON.stringify({ ...order, limit })}`);

    const finish = (result: ChoreResult) => {
      this.world.trace?.(`operator: done, ${JSON.stringify(result)}`);
      this.isBusy = false;
      this.end(chore);
      model.tally(queue)[action === 'purge' ? 'purged' : 'dequeued'] += result.changed;
      if (result.changed > 0) this.world.coverage.count(`operator: ${action}`);
      if (result.changed > (limit ?? Infinity)) broken('counters', `a ${action} of ${limit} took ${result.changed}`);
      if (limit === undefined && !this.world.wasRead(queue, startedAt)) this.checkThorough(order, covered, result);
    };
    const fail = (error: unknown) => {
      if (!(error instanceof RefusedError)) throw error;
      this.world.trace?.(`operator: ${error.reason}`);
      this.isBusy = false;
      if (error.code === 'destination-missing') return this.end(chore);
      this.world.expect(error.failure, ['store-failed', 'limit-reached']);
      model.tally(queue).isVague = true;
    };
    const { administration } = machine;
    const running = to
      ? administration.move(queue, to, { filter, limit })
      : administration[action === 'purge' ? 'purge' : 'retry'](queue, { filter, limit });
    machine.watch(running.then(finish, fail));
  }

  deleteDestination(visit: Visit) {
    const { model, chance, coverage } = this.world;
    const destination = chance.pick(FLEETING);
    const chore = deletionOf((place) => place === destination);
    model.chores.push(chore);
    this.lingering.push(chore);
    const onAnswer = (failure: Failure | null) => {
      this.end(chore);
      if (failure) model.chores.splice(model.chores.indexOf(chore), 1);
      else coverage.count('destination: deleted');
    };
    visit.ask({ kind: 'deleteDestination', destination }, onAnswer, ['destination-in-use']);
  }

  /** After a crash, or when the broker is at rest and has answered everything. */
  allHaveEnded() {
    for (const chore of this.lingering) this.end(chore);
    this.isBusy = false;
  }

  private end(chore: Chore) {
    chore.endedAt = this.world.model.tick();
    this.lingering = this.lingering.filter((other) => other !== chore);
  }

  private chooseOrder(): Order {
    const { chance, plan, model } = this.world;
    const letters = model.copies.filter(
      (copy) => copy.isStored && isLetterQueue(copy.place) && !copy.home.startsWith('temp'),
    );
    if (letters.length > 0 && chance.oneIn(2)) {
      const { place, cameFrom } = chance.pick(letters);
      const [queue, origin] = [place, cameFrom] as Destination[];
      // A topic's other letters would be published anew, as messages that the model has never heard of.
      const isQueue = cameFrom.startsWith('queue');
      const filter = isQueue ? { origin } : { selector: 'dlqDurableSubscription IS NOT NULL' };
      const selects = (copy: Copy) => (isQueue ? copy.cameFrom === origin : copy.cameFrom.includes(' of '));
      if (queue) return { action: 'retry', queue, to: null, filter, selects };
    }
    const home = chance.pick(plan.queues);
    const [queue, other] = chance.oneIn(3) ? [sidingOf(home), home] : [home, sidingOf(home)];
    const isChoosy = chance.oneIn(2);
    const choice = {
      filter: isChoosy ? { selector: RED } : {},
      selects: (copy: Copy) => !isChoosy || copy.sent.draft.isRed,
    };
    return chance.oneIn(3)
      ? { action: 'purge', queue, to: null, ...choice }
      : { action: 'move', queue, to: other, ...choice };
  }

  /** With no consumer to compete, a chore takes all that waited when it began, and has synced that when it answers. */
  private checkThorough({ action, to }: Order, covered: { copy: Copy; moves: number }[], { changed }: ChoreResult) {
    const { model, coverage } = this.world;
    const due = covered.filter(({ copy }) => copy.sent.draft.expiresAt === Infinity && !model.mayLoseHome(copy));
    if (changed < due.length) broken('counters', `a ${action} counted ${changed} of at least ${due.length}`);
    for (const { copy, moves } of due) {
      coverage.count('check: chore');
      if (copy.moves > moves) continue;
      if (copy.isStored) broken('no-return', `a ${action} was confirmed, yet ${copy.name} is still on disk`);
      if (to === null) copy.isGone = true;
      else model.move(copy, to);
    }
  }
}
