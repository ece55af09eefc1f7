// Records are damaged at random moments: while they wait, are cached, are in flight, or have been returned.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Message } from '../../model/message/message.js';
import type { PageRequest } from '../../model/store/store-operations.js';
import type { Client, Consumer } from '../actors/client.js';
import { backlogOf, QUEUE, subscribeAndLeave, TOPIC } from '../actors/consuming/support.js';
import { withLimits } from '../actors/producing/support.js';
import { Rig } from '../actors/rig.js';
import { UnreliableStore, withDamage } from '../actors/unreliable-store.js';
import { SeededRandom } from './seeded-random.js';

const SEEDS = 60;
const ACTIONS = 60;

class DecayingStore extends UnreliableStore {
  readonly bad = new Set<string>();

  override async read(request: PageRequest) {
    return withDamage(
      await super.read({ ...request, omit: [] }),
      (message) => this.bad.has(textOf(message)),
      request.omit,
    );
  }
}

function textOf(packed: Buffer) {
  return Buffer.from(Message.fromPacked(packed).envelope.body ?? []).toString();
}

/** Returns how many messages were left set aside. */
async function simulate(seed: number) {
  const random = new SeededRandom(seed);
  const store = Object.assign(new DecayingStore(), { pageMessages: random.pick([1, 3, Infinity]) });
  const policy = `producerFlowControl="false" prioritizedMessages="${random.oneIn(2)}"`;
  const limits = withLimits({
    memory: random.pick(['2 kb', '8 mb']),
    policy,
    cursor: random.pick(['store', 'store', 'vm']),
  });
  const destination = random.pick([QUEUE, TOPIC] as const);
  let rig = await Rig.start({ ...limits, store, seed, shards: 1 + random.below(3) });
  let client: Client = await rig.connect('main');
  if (destination === TOPIC) await subscribeAndLeave(client, TOPIC);
  else await client.call({ kind: 'createDestination', destination });

  const unconsumed = new Set<string>();
  let reading: { consumer: Consumer; acknowledged: number } | null = null;
  const open = async () => {
    const options = { prefetch: random.pick([1, 4, 100]), durableName: destination === TOPIC ? 'd' : null };
    return { consumer: await client.consume(destination, options), acknowledged: 0 };
  };
  const acknowledge = async () => {
    reading ??= await open();
    const text = reading.consumer.texts[reading.acknowledged];
    if (text === undefined) return false;
    reading.acknowledged++;
    assert.ok(unconsumed.delete(text), `${text} is consumed once`);
    await reading.consumer.acknowledge(text);
    return true;
  };
  const send = async (text: string) => {
    unconsumed.add(text);
    await client.send(destination, text, { priority: random.pick([0, 4, 9]) });
  };

  for (let action = 0; action < ACTIONS; action++) {
    const roll = random.below(20);
    if (roll < 9) await send(String(action));
    else if (roll < 13) await acknowledge();
    else if (roll < 16 && unconsumed.size > 0) store.bad.add(random.pick([...unconsumed]));
    else if (roll === 16) await rig.runAdminOperation((it) => it.destination(destination));
    else if (roll === 17) await rig.advance(2500);
    else {
      if (roll === 18) await (reading as { consumer: Consumer } | null)?.consumer.close();
      else client = await (rig = await rig.restart()).connect('main');
      reading = null;
    }
  }
  while (await acknowledge());

  const { waiting, inFlight, dropped, damage, retainedBytes } = backlogOf(rig, destination);
  assert.deepEqual(
    [...unconsumed].filter((text) => !store.bad.has(text)),
    [],
    'every sound message is delivered',
  );
  assert.deepEqual(
    [waiting, inFlight, dropped.damaged, damage?.stored ?? 0, retainedBytes, rig.memoryBytes],
    [0, 0, unconsumed.size, unconsumed.size, store.liveBytes, 0],
  );

  const setAside = unconsumed.size;
  store.bad.clear();
  client = await (await rig.restart()).connect('main');
  reading = null;
  while (await acknowledge());
  assert.deepEqual([unconsumed.size, store.liveBytes], [0, 0], 'what was set aside was kept whole');
  return setAside;
}

test('whenever records are damaged, each message is consumed once or set aside and kept', async () => {
  let setAside = 0;
  for (let seed = 1; seed <= SEEDS; seed++) {
    setAside += await simulate(seed).catch((cause: unknown) => {
      throw new Error(`Seed ${seed} fails`, { cause });
    });
  }
  assert.ok(setAside > SEEDS);
});
