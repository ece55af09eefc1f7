import assert from 'node:assert/strict';
import type { XaOperation } from '../../../actors/client.js';
import { LOST_BRANCH_RETENTION_MS } from '../../../actors/registry/unprepared-work.js';
import { numbers, type Client } from '../client.js';
import {
  afterRestart,
  redeliveryCounts,
  drain,
  connectConsumer,
  policy,
  QUEUE,
  scenario,
  subscribeAndLeave,
  TOPIC,
} from '../consuming/support.js';
import { NO_USAGE, usageOf } from '../producing/support.js';
import type { Rig } from '../rig.js';
import { testInAnyOrder } from '../scenarios.js';
import { UnreliableStore } from '../unreliable-store.js';
import { contentsOf, SCHEDULING, withProperties } from './support.js';

const OUT = 'queue://OUT';
const IN_BRANCH = { transaction: 'x' };

const begin = (client: Client, xid = 'x') => client.call({ kind: 'beginBranch', xid });
const advance = (client: Client, step: XaOperation, xid = 'x') => client.call({ kind: 'advanceBranch', xid, step });

async function inDoubt(client: Client) {
  let xids: readonly string[] = [];
  await client.call({ kind: 'listBranches', found: (found) => (xids = found) });
  return xids;
}

/** Leaves a branch open that moves "1" out of a queue of "0", "1" and "2". */
async function beginMove(client: Client) {
  await client.send(QUEUE, numbers(0, 3));
  const consumer = await client.consume(QUEUE, { selector: 'JMSPriority >= 0' });
  await begin(client);
  await consumer.acknowledge('1', { first: 'only', ...IN_BRANCH });
  await client.send(OUT, '1', IN_BRANCH);
  return consumer;
}

const MOVED = [['0', '2'], ['1']];
const UNMOVED = [['0', '1', '2'], []];

const INTERRUPTIONS: Record<string, (client: Client, rig: Rig) => Promise<Client>> = {
  'on its own connection': async (client) => client,
  'after its connection has gone': async (client, rig) => client.crash().then(() => rig.connect()),
  'after a kill': async (_, rig) => afterRestart(rig),
  'after two kills': async (_, rig) => afterRestart(await rig.restart()),
};

for (const [when, interrupt] of Object.entries(INTERRUPTIONS)) {
  for (const [step, expected] of [
    ['commit', MOVED],
    ['rollback', UNMOVED],
  ] as const) {
    for (const cursor of ['storeCursor', 'vmQueueCursor']) {
      const options = policy('', `<pendingQueuePolicy><${cursor}/></pendingQueuePolicy>`);
      scenario(`a prepared branch can ${step} ${when}, with a ${cursor}`, options, async (first, rig) => {
        await beginMove(first);
        await advance(first, 'prepare');
        const client = await interrupt(first, rig);
        assert.deepEqual(await inDoubt(client), ['x']);
        assert.deepEqual(await contentsOf(client, QUEUE, OUT), [['0', '2'], []]);
        await advance(client, step);
        assert.deepEqual([await inDoubt(client), await contentsOf(client, QUEUE, OUT)], [[], expected]);
        await client.close();
        const rest = await connectConsumer(client.rig, [QUEUE, OUT]);
        assert.deepEqual((await drain(rest)).toSorted(), ['0', '1', '2']);
        assert.deepEqual(usageOf(client.rig), NO_USAGE);
      });
    }
  }
}

scenario('what a rolled-back branch had received counts as delivered, also across a kill', {}, async (first, rig) => {
  await beginMove(first);
  await advance(first, 'prepare');
  const client = await afterRestart(rig);
  await advance(client, 'rollback');
  assert.deepEqual(redeliveryCounts(await client.consume(QUEUE)), [0, 1, 0]);
});

scenario('a branch that is not prepared goes with its connection', {}, async (first, rig) => {
  await beginMove(first);
  await first.crash();
  const client = await rig.connect();
  await assert.rejects(advance(client, 'prepare'), { code: 'branch-unknown' });
  assert.deepEqual(await contentsOf(client, QUEUE, OUT), UNMOVED);
});

for (const steps of [['commitAtOnce'], ['prepare', 'commit']] as const) {
  scenario(
    `two connections work in one branch, which a third ends by ${steps.join(' and ')}`,
    {},
    async (client, rig) => {
      const [second, manager] = [await rig.connect(), await rig.connect()];
      await beginMove(client);
      await begin(second);
      await second.send(OUT, 'more', IN_BRANCH);
      for (const step of steps) await advance(manager, step);
      const [rest, moved] = await contentsOf(await afterRestart(rig), QUEUE, OUT);
      assert.deepEqual(
        [rest, moved?.toSorted()],
        [
          ['0', '2'],
          ['1', 'more'],
        ],
      );
    },
  );
}

scenario('a branch that one of its connections has left can only be rolled back', {}, async (client, rig) => {
  const second = await rig.connect();
  await beginMove(client);
  await begin(second);
  await second.crash();
  await assert.rejects(advance(client, 'prepare'), { code: 'transaction-rolled-back' });
  assert.deepEqual([await inDoubt(client), await contentsOf(client, QUEUE, OUT)], [[], UNMOVED]);
});

scenario('an empty branch says so and ends, and steps out of order are refused', {}, async (client) => {
  let empties = 0;
  await begin(client);
  await assert.rejects(advance(client, 'commit'), { code: 'branch-misused' });
  await client.call({ kind: 'advanceBranch', xid: 'x', step: 'prepare', wasEmpty: () => empties++ });
  await assert.rejects(advance(client, 'commit'), { code: 'branch-unknown' });
  await beginMove(client);
  await client.call({ kind: 'advanceBranch', xid: 'x', step: 'prepare', wasEmpty: () => empties++ });
  await assert.rejects(begin(client), { code: 'branch-misused' });
  assert.equal(empties, 1);
});

scenario(
  'topics, durable subscriptions and jobs are part of a branch across a kill',
  { attributes: SCHEDULING },
  async (first, rig) => {
    await subscribeAndLeave(first, TOPIC);
    await first.send(TOPIC, 'consumed');
    await begin(first);
    await (await first.consume(TOPIC, { durableName: 'd' })).acknowledge('consumed', IN_BRANCH);
    await first.send(TOPIC, 'published', IN_BRANCH);
    await first.send(OUT, 'delayed', withProperties({ AMQ_SCHEDULED_DELAY: 1000 }, IN_BRANCH));
    await advance(first, 'prepare');
    const client = await afterRestart(rig, { now: rig.now + 5000 });
    const subscriber = await client.consume(TOPIC, { durableName: 'd' });
    assert.deepEqual([subscriber.texts, ...(await contentsOf(client, OUT))], [[], []]);
    await advance(client, 'commit');
    await client.rig.advance(1000);
    assert.deepEqual([await drain(subscriber), await drain(await client.consume(OUT))], [['published'], ['delayed']]);
    assert.deepEqual(usageOf(client.rig), NO_USAGE);
  },
);

scenario(
  'a failover client may play a prepared branch back, and commit its branches in any order',
  {},
  async (_, rig) => {
    const connect = async (reconnect: boolean) => {
      const client = rig.open();
      await client.call({ kind: 'connect', clientId: 'c', connectionId: 'ID:c', failsOver: true, reconnect });
      return client;
    };
    const prepare = async (client: Client, xid: string, sequence: number) => {
      await begin(client, xid);
      await client.send(OUT, xid, { transaction: xid, producerId: 'ID:c:1:1', sequence });
      await advance(client, 'prepare', xid);
    };
    await prepare(await connect(false), 'x', 1);
    const client = await connect(true);
    for (const [index, xid] of ['x', 'y', 'z'].entries()) await prepare(client, xid, index + 1);
    for (const xid of ['z', 'y', 'x']) await advance(client, 'commit', xid);
    assert.deepEqual(await contentsOf(client, OUT), [['z', 'y', 'x']]);
  },
);

testInAnyOrder(
  'a store that fails rolls back a prepare, and leaves a commit to be tried again',
  async (rig) => {
    const { store } = rig;
    assert.ok(store instanceof UnreliableStore);
    const client = await rig.connect();
    await beginMove(client);
    await advance(client, 'prepare');
    await begin(client, 'y');
    await client.send(OUT, 'never', { transaction: 'y' });
    store.failsWrites = true;
    await assert.rejects(advance(client, 'prepare', 'y'), { code: 'transaction-rolled-back' });
    await assert.rejects(advance(client, 'commit'), { code: 'branch-in-doubt' });
    await assert.rejects(advance(client, 'rollback'), { code: 'branch-in-doubt' });
    store.failsWrites = false;
    assert.deepEqual(await inDoubt(client), ['x']);
    await advance(client, 'commit');
    assert.deepEqual(await contentsOf(client, QUEUE, OUT), MOVED);
  },
  () => ({ store: new UnreliableStore() }),
);

for (const step of ['prepare', 'commitAtOnce', 'commit', 'rollback'] as const) {
  for (const fault of ['a kill', 'a lost connection']) {
    testInAnyOrder(`${fault} during ${step} leaves the branch whole`, async (rig) => {
      const [worker, manager] = [await rig.connect(), await rig.connect()];
      await beginMove(worker);
      if (step === 'commit' || step === 'rollback') await advance(manager, 'prepare');
      const answer = manager.ask({ kind: 'advanceBranch', xid: 'x', step });
      for (let steps = rig.random(25); steps > 0; steps--) await rig.step();
      if (fault !== 'a kill') await worker.crash();
      const client = fault === 'a kill' ? await afterRestart(rig) : manager;

      const wasInDoubt = (await inDoubt(client)).length > 0;
      if (wasInDoubt) await advance(client, step === 'rollback' ? step : 'commit');
      if (answer.failure === null) assert.equal(wasInDoubt, step === 'prepare');
      const found = await contentsOf(client, QUEUE, OUT);
      const isUnknown = step === 'commitAtOnce' && answer.failure === undefined;
      const isCommitted = step !== 'rollback' && (step === 'commit' || wasInDoubt || answer.failure === null);
      assert.deepEqual(found, (isUnknown ? found[1]?.length : isCommitted) ? MOVED : UNMOVED);
      assert.equal((await drain(await client.consume([QUEUE, OUT]))).length, 3);
    });
  }
}

const LOSSES: Record<string, (client: Client, rig: Rig) => Promise<Client>> = {
  'its connection has broken': async (client, rig) => client.crash().then(() => rig.connect()),
  'its connection has closed': async (client, rig) => client.close().then(() => rig.connect()),
  'a kill': async (_, rig) => afterRestart(rig),
  'two kills': async (_, rig) => afterRestart(await rig.restart()),
};

/** The same client on a new socket. */
async function failOver({ connectionId }: Client, rig: Rig) {
  const client = rig.open();
  await client.call({ kind: 'connect', clientId: 'failing', connectionId, reconnect: true });
  return client;
}

for (const [loss, lose] of Object.entries(LOSSES)) {
  for (const step of ['prepare', 'commitAtOnce'] as const) {
    scenario(`a branch that is joined after ${loss} cannot ${step}, and leaves nothing`, {}, async (first, rig) => {
      await beginMove(first);
      await first.call({ kind: 'endBranchWork', xid: 'x' });
      const client = await lose(first, rig);
      assert.deepEqual(await inDoubt(client), []);
      await begin(client);
      await client.send(OUT, 'the rest', IN_BRANCH);
      await assert.rejects(advance(client, step), { code: 'transaction-rolled-back', message: /work was lost/ });
      assert.deepEqual(await contentsOf(client, QUEUE, OUT), UNMOVED);
      assert.deepEqual((await client.rig.store.catalog()).branches, []);
    });
  }

  scenario(`a branch without work can be joined after ${loss}`, {}, async (first, rig) => {
    await begin(first);
    const client = await lose(first, rig);
    await beginMove(client);
    await advance(client, 'commitAtOnce');
    assert.deepEqual(await contentsOf(client, QUEUE, OUT), MOVED);
    assert.deepEqual((await client.rig.store.catalog()).branches, []);
  });

  scenario(`a rollback after ${loss} frees the xid`, {}, async (first, rig) => {
    await begin(first);
    await first.send(OUT, 'lost', IN_BRANCH);
    const client = await lose(first, rig);
    await assert.rejects(advance(client, 'rollback'), { code: 'branch-unknown' });
    await beginMove(client);
    await advance(client, 'commitAtOnce');
    assert.deepEqual(await contentsOf(client, QUEUE, OUT), MOVED);
  });

  // After a resume, the Java client replays only what has followed it.
  for (const isWhole of [true, false]) {
    scenario(`after ${loss}, a replay commits only if it is whole: ${isWhole}`, {}, async (_, rig) => {
      const first = await rig.connect('failing');
      const [early, late] = [first.sendOf(OUT, 'early', IN_BRANCH), first.sendOf(OUT, 'late', IN_BRANCH)];
      for (const send of [early, late]) {
        await begin(first);
        await first.call(send);
      }
      const other = await lose(first, rig);
      await other.close();
      const client = await failOver(first, other.rig);
      await begin(client);
      for (const send of isWhole ? [early, late] : [late]) await client.call(send);
      if (isWhole) await advance(client, 'commitAtOnce');
      else await assert.rejects(advance(client, 'commitAtOnce'), { code: 'transaction-rolled-back' });
      assert.deepEqual(await contentsOf(client, OUT), [isWhole ? ['early', 'late'] : []]);
    });
  }
}

scenario('the end of work in a branch is answered only once a crash could not hide it', {}, async (client, rig) => {
  await client.send(OUT, 'made');
  await begin(client);
  rig.isStoreHeld = true;
  client.submitOneWay(client.sendOf(OUT, 'work', IN_BRANCH));
  const answer = client.ask({ kind: 'endBranchWork', xid: 'x' });
  await rig.settle();
  assert.equal(answer.failure, undefined);
  rig.isStoreHeld = false;
  await rig.settle();
  assert.equal(answer.failure, null);
});

scenario('lost work is forgotten after a day', {}, async (first, rig) => {
  await beginMove(first);
  await first.crash();
  await rig.advance(LOST_BRANCH_RETENTION_MS);
  await begin(await rig.connect(), 'another');
  assert.deepEqual((await rig.store.catalog()).branches, []);
});
