import type { Message } from '../../model/message.js';
import { announceArrivals } from '../advisories/events.js';
import type { Context } from '../system/context.js';
import type { Contents, Incoming, Route, Sender } from '../system/mail.js';
import type { BlockedProducer } from '../system/reports.js';
import { Appends, withoutResends } from './appends.js';
import { Intake, type Change, type Inlet } from './intake.js';
import { Source } from './source.js';

/** Gives each message to one of its consumers. */
export class Queue extends Source implements Inlet {
  readonly stores: boolean;
  readonly needsTemp = true;
  private activeIntake: Intake | null = null;

  constructor(context: Context, { address, destination, id }: Route, contents: Contents) {
    super(context, {
      address,
      destination,
      id,
      contents,
      subscription: null,
      topic: null,
      account: context.memory.accountOf(address),
    });
    this.stores = id !== 0;
    if (contents.prepared.length > 0) this.activeIntake = this.review(new Intake(this, this, contents.prepared));
  }

  private get intake(): Intake {
    return (this.activeIntake ??= this.review(new Intake(this, this, [])));
  }

  get memoryBytes(): number {
    return this.account.bytes;
  }

  get isBeingRead(): boolean {
    return this.hasConsumers;
  }

  get spills(): boolean {
    return this.backlog.spilled > 0;
  }

  protected override get isIdle(): boolean {
    return super.isIdle && (this.activeIntake?.isIdle ?? true);
  }

  override flush(): void {
    super.flush();
    this.activeIntake?.roomMayBeFree();
  }

  protected override blocked(): BlockedProducer[] {
    return this.activeIntake?.blocked() ?? [];
  }

  protected override releaseOwnParts(): boolean {
    if (this.activeIntake?.remembersNothing) this.activeIntake = null;
    return this.activeIntake === null;
  }

  override receive(mail: Incoming): void {
    switch (mail.kind) {
      case 'send':
      case 'adopt': {
        if (mail.reach !== 'selected') return this.intake.receive(mail);
        const messages = mail.messages.filter((message) => this.outlet.isWanted(message));
        return this.intake.receive({ ...mail, messages });
      }
      case 'dropParked':
      case 'listUncommitted':
        return this.intake.receive(mail);
      case 'rollback':
        super.receive(mail);
        return this.intake.receive(mail);
      case 'prepare':
        return this.intake.prepare(mail, this.stores ? this.id : null, this.setAside(mail));
      case 'commit':
        return this.intake.commit(mail, this.consumptionOf(mail));
      default:
        super.receive(mail);
    }
  }

  plan(messages: readonly Message[], sender: Sender | null): Change {
    const appends = new Appends(this.id, this.policy, sender);
    if (this.stores) {
      messages.forEach((message, place) => {
        if (message.persistent) appends.add(message, place, null);
      });
    }
    return {
      unit: appends.operations,
      apply: (result, done) => {
        const positions = appends.positions(result);
        this.enqueue(messages, positions);
        announceArrivals(this.context, this.policy, withoutResends(messages, positions), this.hasConsumers);
        // They are going to stay, so their other form should go before a collection has to move it.
        if (!this.hasConsumers) for (const message of messages) if (message.holders > 0) message.compact();
        done(null);
      },
    };
  }

  protected override stop(): void {
    this.activeIntake?.discard();
    if (this.readerCount > 0) this.outlet.endDrains();
    super.stop();
  }
}
