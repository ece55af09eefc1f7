import assert from 'node:assert/strict';

/** Numbered messages from one source, with the broker's answer to each. */
export class SentMessages {
  /** Numbers from 1 to this have been sent. */
  private sent = 0;
  readonly confirmed = new Set<number>();
  private readonly rolledBack = new Set<number>();

  /** If `send` rejects, the message may or may not have been stored. */
  async send(send: (number: number) => Promise<unknown>) {
    const number = this.next();
    await send(number);
    this.confirmed.add(number);
  }

  next() {
    return ++this.sent;
  }

  /** For a transaction that is never going to be committed. */
  nextRolledBack() {
    this.rolledBack.add(this.next());
    return this.sent;
  }

  mayArrive(number: number) {
    return number >= 1 && number <= this.sent && !this.rolledBack.has(number);
  }
}

/** Checks each delivery against the guarantees, for the single consumer of a queue or durable subscription. */
export class DeliveryChecker {
  readonly seen = new Set<number>();
  /** The messages whose acknowledgements have been confirmed. */
  private readonly consumed = new Set<number>();
  private seenInThisRun = new Set<number>();
  private last = 0;

  constructor(
    readonly name: string,
    readonly stream: SentMessages,
    private readonly isOrdered: boolean,
  ) {}

  beginRun() {
    this.seenInThisRun = new Set();
    this.last = 0;
  }

  receive(number: number) {
    const message = `Message ${number} of ${this.name}`;
    assert.ok(this.stream.mayArrive(number), `${message} was rolled back, or never sent`);
    assert.ok(!this.consumed.has(number), `${message} has come back after its acknowledgement was confirmed`);
    assert.ok(!this.seenInThisRun.has(number), `${message} is there twice`);
    assert.ok(!this.isOrdered || number > this.last, `${message} has come after message ${this.last}`);
    this.seen.add(number);
    this.seenInThisRun.add(number);
    this.last = number;
  }

  acknowledged(number: number) {
    this.consumed.add(number);
  }

  get missing() {
    return [...this.stream.confirmed].filter((number) => !this.seen.has(number));
  }
}

/** A body repeats the message's number, so that any part of it can be checked. */
export function bodyOf(number: number, isLarge = false) {
  const bytes = isLarge ? 1_200_000 : number % 50 === 0 ? 20_000 : 20 + (number % 700);
  return `${number};`.repeat(Math.ceil(bytes / `${number};`.length));
}

export function numberIn(body: string) {
  const number = Number.parseInt(body);
  assert.ok(body === bodyOf(number) || body === bodyOf(number, true), `A body has changed: ${body.slice(0, 50)}`);
  return number;
}
