import type { World } from '../world.js';
import { Consuming } from './consuming.js';
import { Producing } from './producing.js';
import { Work } from './transactions.js';
import { Visit } from './visit.js';

/** An application with one client id, through all the connections that it makes. */
export class User {
  readonly producing: Producing;
  readonly consuming: Consuming;
  readonly work: Work;
  visit: Visit;
  /** Its connection has broken, and it is going to carry on where it was. */
  isCutOff = false;

  constructor(
    private readonly world: World,
    readonly clientId: string,
    readonly failsOver: boolean,
  ) {
    this.producing = new Producing(world, this);
    this.consuming = new Consuming(world, this);
    this.work = new Work(world, this);
    this.visit = this.newVisit();
  }

  /** Connects again if it can. Returns whether it has a connection to use. */
  comeBack() {
    const { visit } = this;
    if (visit.state === 'open') return true;
    if (this.isCutOff) this.failOver();
    else if (visit.state === 'closed') this.visit = this.newVisit();
    return this.visit !== visit;
  }

  loseConnection(mayFailOver: boolean) {
    const { visit, world } = this;
    if (visit.state === 'lost' || visit.state === 'closed') return;
    world.coverage.count('fault: connection dropped');
    this.isCutOff = mayFailOver && this.failsOver && visit.state === 'open' && visit.isConnected;
    const isNoticed = !this.isCutOff || world.chance.oneIn(2);
    visit.lose(isNoticed);
    if (!isNoticed) this.failOver();
  }

  /** To be called before the visits end. */
  brokerCrashed() {
    this.isCutOff ||= this.failsOver && this.visit.state === 'open';
  }

  private newVisit() {
    this.producing.forgetUnanswered();
    return new Visit(this.world, this, `ID:${this.clientId}-${this.world.model.tick()}`, false);
  }

  private failOver() {
    this.isCutOff = false;
    this.world.coverage.count('connection: failed over');
    this.visit = new Visit(this.world, this, this.visit.connectionId, true);
    this.work.replay();
    this.producing.resend();
  }
}
