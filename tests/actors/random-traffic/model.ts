import assert from 'node:assert/strict';

// What clients can know of a broker from its answers and deliveries alone. It shares no code with the actors.

/** Whether a send, an acknowledgement or a transaction took effect. All evidence has to agree, so it is atomic. */
export class Outcome {
  took: boolean | undefined;
  private evidence = '';

  constructor(readonly name: string) {}

  learn(took: boolean, evidence: string) {
    assert.notEqual(this.took, !took, `${this.name}: ${this.evidence}, yet ${evidence}`);
    if (this.took === undefined) this.evidence = evidence;
    this.took = took;
  }
}

export interface Sent {
  readonly text: string;
  readonly destination: string;
  /** Messages of one stream have to arrive in the order of `sentAt`. */
  readonly stream: string;
  readonly sentAt: number;
  readonly persistent: boolean;
  readonly expires: boolean;
  readonly isRed: boolean;
  readonly outcome: Outcome;
}

/** A consumer, from its request to the answer to its close. */
export interface Holder {
  readonly isLeaving: boolean;
}

/** One message in one queue or durable subscription. */
export class Copy {
  wasDelivered = false;
  hasExpired = false;
  holder: Holder | null = null;
  /** Since its last delivery. */
  acknowledgements: Outcome[] = [];
  /** It was acknowledged outside a transaction, so only a restart can bring it back. */
  isSettled = false;

  constructor(
    readonly name: string,
    readonly sent: Sent,
  ) {}
}

export class Model {
  /** Counts events, so that they can be compared. */
  clock = 0;
  private lastRestart = 0;
  /** The last moment at which a message that was only in memory may rightly have been lost. */
  private lastMishap = 0;
  private readonly copies = new Map<string, Copy>();

  expect(backlog: string, sent: Sent) {
    const name = `${sent.text} in ${backlog}`;
    this.copies.set(name, new Copy(name, sent));
  }

  copyOf(backlog: string, text: string) {
    const copy = this.copies.get(`${text} in ${backlog}`);
    assert.ok(copy, `${text} was never meant for ${backlog}`);
    return copy;
  }

  delivered(copy: Copy, holder: Holder) {
    assert.ok(copy.holder?.isLeaving ?? true, `${copy.name} is with two consumers`);
    assert.ok(!copy.isSettled, `${copy.name} came back after its acknowledgement`);
    assert.ok(!copy.hasExpired, `${copy.name} was delivered after its dead letter`);
    assert.ok(copy.sent.persistent || copy.sent.sentAt > this.lastRestart, `${copy.name} outlived a restart`);
    this.appeared(copy);
    copy.wasDelivered = true;
    copy.holder = holder;
  }

  expired(copy: Copy) {
    assert.ok(copy.sent.expires, `${copy.name} expired without an expiration`);
    this.appeared(copy);
    copy.hasExpired = true;
  }

  storeFailed() {
    this.lastMishap = ++this.clock;
  }

  restarted() {
    this.lastRestart = this.lastMishap = ++this.clock;
    for (const copy of this.copies.values()) {
      copy.holder = null;
      copy.isSettled = false;
    }
  }

  /** Once the broker has handed out all that it has, what did not come is evidence too. */
  checkNothingIsLost() {
    for (const copy of this.copies.values()) {
      const { sent, name } = copy;
      if (copy.hasExpired || (!sent.persistent && sent.sentAt < this.lastRestart)) continue;
      // Only a queue's persistent messages have dead letters that name them.
      const mayVanish = !sent.persistent || sent.destination.startsWith('topic') || sent.sentAt < this.lastMishap;
      if (sent.expires && mayVanish) continue;
      if (!copy.wasDelivered) {
        sent.outcome.learn(false, `${name} never came`);
        continue;
      }
      const possible = copy.acknowledgements.filter(({ took }) => took !== false);
      assert.notEqual(possible.length, 0, `${name} was not consumed and never came back`);
      if (possible.length === 1) possible[0]?.learn(true, `${name} never came back`);
    }
  }

  private appeared(copy: Copy) {
    copy.sent.outcome.learn(true, `${copy.name} came`);
    for (const outcome of copy.acknowledgements.splice(0)) outcome.learn(false, `${copy.name} came back`);
  }
}
