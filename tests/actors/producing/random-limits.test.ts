import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { Destination } from '../../../model/destination.js';
import { Consumer, type Answer, type Client } from '../client.js';
import { QUEUE, subscribeAndLeave, TOPIC } from '../consuming/support.js';
import { Rig } from '../rig.js';
import { KB, limited, NO_USAGE, usageOf } from './support.js';

// For a longer search, or to repeat one run: MILLRACE_SEEDS=1000-5000
const [first = 1, last = first] = (process.env['MILLRACE_SEEDS'] ?? '1-72').split('-').map(Number);

const MOVES = 500;
const DESTINATIONS = [QUEUE, 'queue://R', TOPIC] as const;
const CURSORS = ['store', 'file', 'vm'] as const;
const WHEN_FULL = ['', '', 'sendFailIfNoSpace="true"', 'sendFailIfNoSpaceAfterTimeout="500"'];

interface Sent {
  readonly number: number;
  readonly destination: Destination;
  /** Order holds among the messages of one stream. */
  readonly stream: string;
  readonly expires: boolean;
  readonly answer: Answer;
}

/** One reader of a queue or a subscription, through all the consumers that it opens in turn. */
interface Reader {
  readonly client: Client;
  readonly destination: Destination;
  readonly durableName: string | null;
  readonly selector: string | null;
  /** Shared by the readers of one queue. */
  readonly consumed: Set<string>;
  consumer: Consumer | null;
  acknowledged: number;
}

/** Producers and readers that come, go and lag at random, under limits that a few dozen messages fill. */
class Trial {
  private readonly sent = new Map<string, Sent>();
  private readonly readers: Reader[] = [];
  private readonly producers: Client[] = [];
  readonly limitsMet = new Set<unknown>();
  hasSpilled = false;

  constructor(
    private readonly rig: Rig,
    private readonly isPrioritized: boolean,
  ) {}

  async run() {
    await this.setUp();
    for (let move = 0; move < MOVES; move++) {
      await this.move(move % 100 < 60);
      for (let steps = this.rig.random(8); steps > 0; steps--) await this.rig.step();
      this.hasSpilled ||= this.rig.overflow.usedBytes > 0;
    }
    await this.drain();
    await this.check();
  }

  private pick<Item>(items: readonly Item[]) {
    return items[this.rig.random(items.length)] ?? assert.fail();
  }

  private async setUp() {
    const { rig } = this;
    for (let count = 0; count < 3; count++) this.producers.push(await rig.connect());
    const add = async (destination: Destination, consumed: Set<string>, more: Partial<Reader> = {}) => {
      const client = await rig.connect();
      const reader = {
        client,
        destination,
        consumed,
        durableName: null,
        selector: null,
        consumer: null,
        acknowledged: 0,
        ...more,
      };
      this.readers.push(reader);
      if (reader.durableName !== null)
        await subscribeAndLeave(client, destination, { durableName: reader.durableName });
      else if (destination === TOPIC) this.open(reader);
    };
    const shared = new Set<string>();
    await add(QUEUE, new Set());
    await add('queue://R', shared);
    await add('queue://R', shared, { selector: 'JMSPriority > 5' });
    for (const durableName of [null, null, 'a', 'b']) await add(TOPIC, new Set(), { durableName });
    await rig.settle();
  }

  private async move(isBusy: boolean) {
    const dice = this.rig.random(100);
    const reader = this.pick(this.readers);
    if (dice < (isBusy ? 75 : 25)) this.send();
    else if (dice >= 98) await this.rig.advance(this.pick([10, 300, 1100]));
    else if (reader.consumer === null) this.open(reader);
    else if (dice < 90) this.acknowledge(reader, 1 + this.rig.random(10));
    else if (reader.destination !== TOPIC || reader.durableName !== null) this.close(reader);
  }

  private send() {
    const { rig } = this;
    const [client, destination] = [this.pick(this.producers), this.pick(DESTINATIONS)];
    const [persistent, priority, expires] = [rig.random(2) === 0, this.pick([4, 4, 4, 7]), rig.random(10) === 0];
    const number = this.sent.size;
    const text = String(number).padEnd(this.pick([10, 10, 300, 3 * KB]));
    const expiration = expires ? rig.now + this.pick([-1, 100]) : 0;
    const answer = client.ask(client.sendOf(destination, text, { persistent, priority, expiration }));
    const stream = [client.connectionId, persistent, this.isPrioritized && priority].join();
    this.sent.set(text, { number, destination, stream, expires, answer });
  }

  private open(reader: Reader) {
    const { client, destination, durableName, selector } = reader;
    const consumer = new Consumer(client, [destination], { durableName, selector, prefetch: this.pick([1, 5, 40]) });
    client.tell({ kind: 'addConsumer', consumer, options: consumer.options });
    Object.assign(reader, { consumer, acknowledged: 0 });
  }

  private acknowledge(reader: Reader, most: number) {
    const { consumer, client, consumed } = reader;
    const texts = consumer?.texts.slice(reader.acknowledged, reader.acknowledged + most) ?? [];
    const latest = texts.at(-1);
    if (consumer === null || latest === undefined) return;
    client.tell(consumer.acknowledgementOf(latest));
    reader.acknowledged += texts.length;
    for (const text of texts) {
      assert.ok(!consumed.has(text), `${text.trim()} came twice`);
      consumed.add(text);
    }
  }

  private close(reader: Reader) {
    const { consumer, client, destination } = reader;
    if (consumer === null) return;
    // Where consumers compete, what one returns may be older than what another has had.
    if (destination !== 'queue://R') this.checkOrder(consumer);
    client.tell({ kind: 'removeConsumer', consumer, lastSeen: 'unknown' });
    reader.consumer = null;
  }

  private checkOrder({ texts, options }: Consumer) {
    const latest = new Map<string, number>();
    for (const text of texts) {
      const { stream, number } = this.sent.get(text) ?? assert.fail(`${text} was never sent`);
      assert.ok(number > (latest.get(stream) ?? -1), `${number} came late from ${options.destinations.join()}`);
      latest.set(stream, number);
    }
  }

  private async drain() {
    for (const reader of this.readers) if (reader.consumer === null) this.open(reader);
    for (let hasMore = true; hasMore;) {
      for (const reader of this.readers) this.acknowledge(reader, Infinity);
      await this.rig.advance(20);
      hasMore = this.readers.some(({ consumer, acknowledged }) => consumer?.received.length !== acknowledged);
    }
  }

  private async check() {
    const { rig } = this;
    for (const [text, { number, destination, expires, answer }] of this.sent) {
      assert.notEqual(answer.failure, undefined, `${number} was never answered`);
      if (answer.failure) assert.match(answer.failure.reason, /^There is no room/);
      else if (expires) continue;
      for (const reader of this.readers.filter((it) => it.destination === destination))
        assert.equal(reader.consumed.has(text), answer.failure === null, `${number} in ${destination}`);
    }
    for (const reader of this.readers) this.close(reader);
    await rig.advance(61_000);
    assert.deepEqual(usageOf(rig), NO_USAGE);
    assert.deepEqual(
      this.readers.flatMap(({ client }) => client.failures),
      [],
    );
    const countOf = (level: string) => rig.logs.filter((record) => record.level === level).length;
    assert.deepEqual([countOf('error'), countOf('warn')], [0, countOf('info')], 'each spell of blocking has its end');
    for (const { fields } of rig.logs) this.limitsMet.add(fields?.limit);
  }
}

async function runTrial(seed: number) {
  let digits = seed;
  const next = <Item>(items: readonly Item[]) => {
    digits = (Math.imul(digits, 1_103_515_245) + 12_345) >>> 0;
    return items[(digits >>> 16) % items.length];
  };
  const isPrioritized = next([false, true]) === true;
  const { elements } = limited({
    cursor: CURSORS[seed % CURSORS.length],
    memory: next(['20 kb', '60 kb']),
    store: next(['8 kb', '60 kb']),
    temp: next(['4 kb', '60 kb']),
    usage: next(WHEN_FULL),
    policy: `${next(['', 'memoryLimit="12 kb"'])} prioritizedMessages="${isPrioritized}" expireMessagesPeriod="200"`,
  });
  const rig = await Rig.start({
    elements: elements.replace('</policyEntry>', '<deadLetterStrategy><discarding/></deadLetterStrategy>$&'),
    shards: next([1, 2, 4]),
    seed: Math.imul(seed, 0x9e3779b1),
  });
  const trial = new Trial(rig, isPrioritized);
  await trial.run().catch((cause: unknown) => {
    throw new Error(`seed ${seed} failed`, { cause });
  });
  return trial;
}

void test('under tiny limits no cursor loses, repeats or reorders a message, and all usage returns to zero', async () => {
  const limitsMet = new Set<unknown>();
  let hasSpilled = false;
  for (let seed = first; seed <= last; seed++) {
    const trial = await runTrial(seed);
    for (const limit of trial.limitsMet) limitsMet.add(limit);
    hasSpilled ||= trial.hasSpilled;
  }
  if (last - first < 50) return;
  assert.deepEqual([hasSpilled, limitsMet], [true, new Set(['memoryLimit', 'memoryUsage', 'storeUsage', 'tempUsage'])]);
});
