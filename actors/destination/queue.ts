import type { Message } from '../../model/message.js';
import type { LaneSummary } from '../../model/store-operations.js';
import type { Context } from '../system/context.js';
import type { Incoming, Route, Sender } from '../system/mail.js';
import type { BacklogReport } from '../system/reports.js';
import { Appends } from './appends.js';
import { Intake, type Change, type Inlet } from './intake.js';
import { Source } from './source.js';

/** Gives each message to one of its consumers. */
export class Queue extends Source implements Inlet {
  readonly stores: boolean;
  readonly needsTemp = true;
  private readonly intake: Intake;

  constructor(context: Context, { address, destination, id }: Route, lanes: readonly LaneSummary[]) {
    super(context, { address, destination, id, lanes, subscription: null, account: context.memory.accountOf(address) });
    this.stores = id !== 0;
    this.intake = new Intake(this, this);
  }

  get memoryBytes(): number {
    return this.account.bytes;
  }

  get spills(): boolean {
    return this.backlog.spilled > 0;
  }

  override flush(): void {
    super.flush();
    this.intake.roomMayBeFree();
  }

  override report(): BacklogReport {
    return { ...super.report(), blocked: this.intake.blocked() };
  }

  override receive(mail: Incoming): void {
    switch (mail.kind) {
      case 'send':
      case 'adopt':
      case 'rollback':
      case 'dropParked':
        return this.intake.receive(mail);
      case 'commit':
        return this.intake.commit(mail, this.consumptionOf(mail.acknowledged));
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
        this.enqueue(messages, appends.positions(result));
        done(null);
      },
    };
  }

  protected override stop(): void {
    this.intake.discard();
    super.stop();
  }
}
