import assert from 'node:assert/strict';
import { connect, type Connection, type Message } from '../../../client/index.js';
import type { BrokerProcess } from '../../support/broker-process.js';
import { OpenWireClient, queue } from '../../support/openwire-client.js';
import { StompClient } from '../../support/stomp-client.js';
import { xaRecover, xaStep, xid } from '../../support/xa.js';
import { bodyOf, numberIn, DeliveryChecker, SentMessages } from './delivery-checker.js';

const IN_FLIGHT = 16;
const TOPIC = 'topic://news';

type Job = () => Promise<unknown>;

async function forever(step: Job): Promise<never> {
  for (;;) await step();
}

function many(step: Job): Job {
  return () => Promise.all(Array.from({ length: IN_FLIGHT }, () => forever(step)));
}

/** Clients of every kind, with the answers that they have received across any number of broker restarts. */
export class MixedLoad {
  readonly streams = {
    plain: new SentMessages(),
    stomp: new SentMessages(),
    /** Transactions consume these messages from one queue, and send them to two others. */
    moved: new SentMessages(),
    published: new SentMessages(),
    poison: new SentMessages(),
    scheduled: new SentMessages(),
    xa: new SentMessages(),
  };
  private readonly sinks = {
    plain: new DeliveryChecker('plain', this.streams.plain, true),
    stomp: new DeliveryChecker('stomp', this.streams.stomp, true),
    left: new DeliveryChecker('left', this.streams.moved, true),
    right: new DeliveryChecker('right', this.streams.moved, true),
    first: new DeliveryChecker('durable.first', this.streams.published, true),
    second: new DeliveryChecker('durable.second', this.streams.published, true),
    dead: new DeliveryChecker('ActiveMQ.DLQ', this.streams.poison, false),
    scheduled: new DeliveryChecker('scheduled', this.streams.scheduled, false),
    xaLeft: new DeliveryChecker('xa.left', this.streams.xa, false),
    xaRight: new DeliveryChecker('xa.right', this.streams.xa, false),
  };
  /** The branch whose prepare has been confirmed, and whose commit has not been asked for. */
  private prepared: number | null = null;

  get missing() {
    return Object.values(this.sinks).flatMap(({ name, missing }) => missing.map((number) => `${name} ${number}`));
  }

  /** Call once every message has been consumed. */
  assertAtomic() {
    const { left, right, xaLeft, xaRight, first, second } = this.sinks;
    for (const [one, other] of [
      [left, right],
      [xaLeft, xaRight],
      [first, second],
    ] as const) {
      assert.deepEqual(one.seen, other.seen, `${one.name} and ${other.name} have had the same messages`);
    }
  }

  async subscribe(broker: BrokerProcess) {
    const client = await this.connect(broker, 'subscriber');
    for (const { name } of [this.sinks.first, this.sinks.second]) await client.consume(TOPIC, { durable: name });
    await client.close();
  }

  /** Each job runs until the broker has gone. */
  async producers(broker: BrokerProcess): Promise<Job[]> {
    const { plain, moved, published, poison, scheduled } = this.streams;
    const client = await this.connect(broker, 'producer');
    const rollBack = () =>
      client
        .transaction(async (transaction) => {
          await transaction.send('plain', bodyOf(plain.nextRolledBack()));
          throw new RangeError('On purpose');
        })
        .catch((error: unknown) => (error instanceof RangeError ? null : Promise.reject(error)));
    const sendTo = (destination: string, stream: SentMessages, options = {}) => {
      return () => stream.send((number) => client.send(destination, bodyOf(number), options));
    };
    return [
      many(() => plain.send((number) => client.send('plain', bodyOf(number, number % 400 === 0)))),
      ...[
        sendTo('inbox', moved),
        sendTo(TOPIC, published),
        sendTo('poison', poison),
        sendTo('scheduled', scheduled, { delay: 20 }),
        rollBack,
      ].map((step) => () => forever(step)),
      () => this.sendByStomp(broker),
      () => this.sendInBranches(broker),
    ];
  }

  async consumers(broker: BrokerProcess): Promise<Job[]> {
    const [client, mover, killer] = await Promise.all([
      this.connect(broker, 'subscriber'),
      this.connect(broker, 'mover'),
      this.connect(broker, 'killer'),
    ]);
    const move = (message: Message) =>
      mover.transaction(async (transaction) => {
        for (const target of ['left', 'right']) await transaction.send(target, message.text());
        transaction.ack(message);
      });
    return [
      ...Object.values(this.sinks).map((sink) => () => this.drain(client, sink)),
      async () => {
        for await (const message of await mover.consume('inbox')) await move(message);
      },
      async () => {
        for await (const message of await killer.consume('poison')) await message.deadLetter('On purpose');
      },
    ];
  }

  /** Recovers the prepared branches, as a transaction manager does after a crash. */
  async recoverBranches(broker: BrokerProcess) {
    const client = await OpenWireClient.connect(broker.openwirePort);
    const found = await xaRecover(client);
    assert.ok(this.prepared === null || found.includes(String(this.prepared)), `Branch ${this.prepared} is lost`);
    for (const name of found) {
      assert.ok(!this.streams.xa.confirmed.has(Number(name)), `Branch ${name} is back after its commit`);
      await this.commitBranch(client, Number(name));
    }
    await client.disconnect();
  }

  private async sendInBranches(broker: BrokerProcess) {
    const client = await OpenWireClient.connect(broker.openwirePort);
    await forever(async () => {
      const number = this.streams.xa.next();
      const name = String(number);
      await xaStep(client, 'begin', name);
      for (const target of ['xa.left', 'xa.right']) {
        await client.send(queue(target), bodyOf(number), { persistent: true, transactionId: xid(name) });
      }
      await xaStep(client, 'prepare', name);
      this.prepared = number;
      // This send gives a kill time to land while the branch is prepared.
      await client.send(queue('noise'), 'expires', { persistent: false, expiration: 1 });
      await this.commitBranch(client, number);
    });
  }

  private async commitBranch(client: OpenWireClient, number: number) {
    this.prepared = null;
    await xaStep(client, 'commit', String(number));
    this.streams.xa.confirmed.add(number);
  }

  private async sendByStomp(broker: BrokerProcess) {
    const client = await StompClient.connect(broker.stompPort);
    const send = (number: number) => client.send('/queue/stomp', bodyOf(number), { persistent: true });
    await many(() => this.streams.stomp.send(send))();
  }

  private async drain(client: Connection, sink: DeliveryChecker) {
    const { name } = sink;
    sink.beginRun();
    const consumer = await (name.startsWith('durable')
      ? client.consume(TOPIC, { durable: name })
      : client.consume(name));
    for await (const message of consumer) {
      const number = numberIn(message.text());
      sink.receive(number);
      message.ack().then(
        () => sink.acknowledged(number),
        () => {},
      );
    }
  }

  /** Without failover, and without the check for duplicates, so that the client hides nothing. */
  private connect({ openwirePort }: BrokerProcess, clientId: string) {
    return connect(`tcp://127.0.0.1:${openwirePort}`, {
      clientId,
      sendAcksAsync: false,
      checkForDuplicates: false,
      redeliveryPolicy: { maximumRedeliveries: -1 },
      onError: () => {},
    });
  }
}
