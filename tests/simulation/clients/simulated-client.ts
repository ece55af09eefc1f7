import type { Simulation } from '../simulation.js';
import { ConsumerActions } from './consumer-actions.js';
import { ProducerActions } from './producer-actions.js';
import { SimulatedConnection } from './simulated-connection.js';
import { TransactionActions } from './transactions.js';

/** An application with one client id, through all the connections that it makes. */
export class SimulatedClient {
  readonly producing: ProducerActions;
  readonly consuming: ConsumerActions;
  readonly transactions: TransactionActions;
  connection: SimulatedConnection;
  /** The connection has broken, and the client will resume its state on a new connection. */
  isAwaitingFailover = false;

  constructor(
    private readonly simulation: Simulation,
    readonly clientId: string,
    readonly failsOver: boolean,
  ) {
    this.producing = new ProducerActions(simulation, this);
    this.consuming = new ConsumerActions(simulation, this);
    this.transactions = new TransactionActions(simulation, this);
    this.connection = this.newConnection();
  }

  /** Reconnects if possible, and returns whether the client has a usable connection. */
  ensureConnected() {
    const { connection } = this;
    if (connection.state === 'open') return true;
    if (this.isAwaitingFailover) this.failOver();
    else if (connection.state === 'closed') this.connection = this.newConnection();
    return this.connection !== connection;
  }

  loseConnection(mayFailOver: boolean) {
    const { connection, simulation } = this;
    if (connection.state === 'lost' || connection.state === 'closed') return;
    simulation.coverage.count('fault: connection dropped');
    this.isAwaitingFailover = mayFailOver && this.failsOver && connection.state === 'open' && connection.isConnected;
    const isNoticed = !this.isAwaitingFailover || simulation.random.oneIn(2);
    connection.lose(isNoticed);
    if (!isNoticed) this.failOver();
  }

  /** Call before the crashed broker's connections are ended. */
  brokerCrashed() {
    this.isAwaitingFailover ||= this.failsOver && this.connection.state === 'open';
  }

  private newConnection() {
    this.producing.forgetUnanswered();
    return new SimulatedConnection(this.simulation, this, `ID:${this.clientId}-${this.simulation.model.tick()}`, false);
  }

  private failOver() {
    this.isAwaitingFailover = false;
    this.simulation.coverage.count('connection: failed over');
    this.connection = new SimulatedConnection(this.simulation, this, this.connection.connectionId, true);
    this.transactions.replay();
    this.producing.resend();
  }
}
