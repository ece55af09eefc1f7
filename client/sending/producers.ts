import type { MessageId, ProducerId } from '../../protocols/openwire/codec/commands.js';
import type { Channel, Participant } from '../wire/channel.js';
import { producerInfo, SESSION } from '../wire/commands.js';

/** A source of message ids. It is tied to no destination. */
export class Producer {
  readonly id: ProducerId;
  private readonly idPrefix: string;
  private sequence = 0;

  constructor(connectionId: string, value: number) {
    this.id = { kind: 'ProducerId', connectionId, value, sessionId: SESSION };
    this.idPrefix = `${connectionId}:${SESSION}:${value}:`;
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
export class Producers implements Participant {
  private readonly all: Producer[] = [];
  private readonly idle: Producer[] = [];

  constructor(private readonly channel: Channel) {
    channel.participants.add(this);
  }

  borrow(): Producer {
    return this.idle.pop() ?? this.create();
  }

  giveBack(producer: Producer): void {
    this.idle.push(producer);
  }

  restore(): void {
    for (const { id } of this.all) this.channel.post(producerInfo(id));
  }

  private create(): Producer {
    const producer = new Producer(this.channel.id.value, this.channel.nextSerial());
    this.all.push(producer);
    this.channel.post(producerInfo(producer.id));
    return producer;
  }
}
