import type { MessageId, ProducerId } from '../../protocols/openwire/codec/commands.js';
import type { BrokerConnection, ConnectionListener } from '../wire/broker-connection.js';
import { producerInfo, SHARED_SESSION_ID } from '../wire/commands.js';

/** A source of message ids. It is tied to no destination. */
export class Producer {
  readonly id: ProducerId;
  private readonly idPrefix: string;
  private sequence = 0;

  constructor(connectionId: string, value: number) {
    this.id = { kind: 'ProducerId', connectionId, value, sessionId: SHARED_SESSION_ID };
    this.idPrefix = `${connectionId}:${SHARED_SESSION_ID}:${value}:`;
  }

  /** The last of `nextMessageId`, as text. */
  get lastIdText(): string {
    return this.idPrefix + this.sequence;
  }

  nextMessageId(): MessageId {
    const producerSequenceId = ++this.sequence;
    return { kind: 'MessageId', textView: null, producerId: this.id, producerSequenceId, brokerSequenceId: 0 };
  }
}

/**
 * A broker takes a resent message for a duplicate if it has stored a later one of the same producer. That is sound only
 * if a producer's messages are stored in order, which those for two destinations, or of two transactions, need not be.
 * So each of these borrows a producer for as long as it has anything unconfirmed.
 */
export class ProducerPool implements ConnectionListener {
  private readonly all: Producer[] = [];
  private readonly idle: Producer[] = [];

  constructor(private readonly channel: BrokerConnection) {
    channel.listeners.add(this);
  }

  borrow(): Producer {
    return this.idle.pop() ?? this.create();
  }

  release(producer: Producer): void {
    this.idle.push(producer);
  }

  restore(): void {
    for (const { id } of this.all) this.channel.oneway(producerInfo(id));
  }

  private create(): Producer {
    const producer = new Producer(this.channel.id.value, this.channel.nextSerial());
    this.all.push(producer);
    this.channel.oneway(producerInfo(producer.id));
    return producer;
  }
}
